#include "archive/recording.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>

#include "base/digest.h"

namespace harken::archive {
namespace {

// Journals rely on these two.
constexpr uint64_t sampled_pieces = 64;
constexpr uint64_t largest_read_whole = uint64_t{256} << 20;

}  // namespace

Part Part::asked_by(const TranscribeOptions& options) {
  Part part{.track = options.track};
  if (options.channel) part.excerpt += fmt::format("channel {};", *options.channel);
  if (options.start > 0) part.excerpt += fmt::format("from {};", options.start);
  if (options.end) part.excerpt += fmt::format("to {};", *options.end);
  if (options.clip_timestamps != TranscribeOptions().clip_timestamps) {
    part.excerpt += fmt::format("clips {};", fmt::join(options.clip_timestamps, " "));
  }
  return part;
}

Recording::Recording(const Source& its_source, Part its_part)
    : source(its_source), part(std::move(its_part)) {
  if (source.is_stream) {
    std::random_device random;
    sample_ = uint64_t{random()} << 32 | random();
    whole_ = 0;
  } else {
    stamp_ = file_stamp(source.path());
  }
}

uint64_t Recording::sample() const {
  if (!sample_) sample_ = base::sampled_digest(source.path(), sampled_pieces);
  return *sample_;
}

uint64_t Recording::whole() const {
  if (!whole_) {
    const uint64_t size = base::File(source.path(), base::File::Mode::read).size();
    const bool wanted =
        size > sampled_pieces * base::digest_piece_bytes && size <= largest_read_whole;
    whole_ = wanted ? base::sampled_digest(source.path(), UINT64_MAX) : 0;
  }
  return *whole_;
}

bool Recording::is(const Identity& known) const {
  if (known.sample == 0) return !stamp_.empty() && known.stamp == stamp_;
  return known.sample == sample() &&
         (known.stamp == stamp_ || known.whole == 0 || known.whole == whole());
}

bool Recording::was_altered() const {
  const Recording now(source);
  return !now.stamp_.empty() && now.stamp_ != stamp_ && !now.is(identity());
}

std::optional<Identity> identify(const fs::path& file, const std::optional<Identity>& known) {
  std::error_code ignored;
  const Source source{.folders = std::make_shared<Source::Folders>(),
                      .file = file,
                      .is_stream = fs::is_other(file, ignored)};
  const Recording recording(source);
  if (!known) return recording.identity();
  return recording.is(*known) ? std::optional(recording.renewed(*known)) : std::nullopt;
}

}  // namespace harken::archive
