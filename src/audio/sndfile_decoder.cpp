// FLAC, Ogg, AIFF and their like through libsndfile. It reads only the first of joined files
// and stops at damage, so each link is opened alone, and ffmpeg takes over where it stops.
#include <fmt/core.h>
#include <sndfile.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>
#include <mutex>

#include "audio/decoder.h"
#include "audio/joins.h"
#include "audio/ogg_layout.h"
#include "harken/error.h"

namespace harken {
namespace {

// A range of the bytes, open as one file.
class SoundFile {
 public:
  SoundFile(Bytes& bytes, uint64_t begin, uint64_t end) : bytes_(bytes), begin_(begin), end_(end) {
    SF_VIRTUAL_IO io{.get_filelen = length, .seek = seek_bytes, .read = read_bytes, .tell = tell};
    static std::mutex opening;  // sf_open keeps its errors in globals.
    const std::lock_guard lock(opening);
    file_.reset(sf_open_virtual(&io, SFM_READ, &info_, this));
    if (failure_) std::rethrow_exception(failure_);
    if (file_ && (info_.format & SF_FORMAT_SUBMASK) == SF_FORMAT_OPUS) {
      int rate = sample_rate;  // Opus can decode straight to it.
      sf_command(file_.get(), SFC_SET_ORIGINAL_SAMPLERATE, &rate, sizeof rate);
      sf_command(file_.get(), SFC_GET_CURRENT_SF_INFO, &info_, sizeof info_);
    }
  }

  [[nodiscard]] bool usable() const {
    const int coding = info_.format & SF_FORMAT_SUBMASK;
    constexpr int mpeg_layer_1 = 0x80, mpeg_layer_3 = 0x82;  // Unnamed before libsndfile 1.1.
    return file_ && (coding < mpeg_layer_1 || coding > mpeg_layer_3);
  }
  [[nodiscard]] std::optional<double> duration() const {
    if (info_.frames <= 0 || info_.frames == SF_COUNT_MAX) return std::nullopt;
    return static_cast<double>(info_.frames) / info_.samplerate;
  }
  [[nodiscard]] bool failed() const { return sf_error(file_.get()) != SF_ERR_NO_ERROR; }
  [[nodiscard]] bool states_no_length() const {
    const int container = info_.format & SF_FORMAT_TYPEMASK;
    return container == SF_FORMAT_FLAC || container == SF_FORMAT_CAF;
  }
  [[nodiscard]] uint64_t position() const { return begin_ + position_; }

  bool seek(int64_t seconds) {
    frame_ = seconds * info_.samplerate;
    return sf_seek(file_.get(), frame_, SEEK_SET) >= 0;
  }

  bool read(DecodedBlock& block) {
    if (failed()) return false;
    check_format(info_.samplerate, info_.channels);
    block.rate = info_.samplerate;
    block.channels = info_.channels;
    auto frames = static_cast<sf_count_t>(decoded_block_samples / block.channels);
    // Asked for more, libFLAC would take whatever follows the file for damage.
    if (states_no_length() && duration()) frames = std::min(frames, info_.frames - frame_);
    block.samples.resize(frames * block.channels);
    const sf_count_t count = sf_readf_float(file_.get(), block.samples.data(), frames);
    if (failure_) std::rethrow_exception(failure_);
    block.samples.resize(std::max<sf_count_t>(count, 0) * block.channels);
    frame_ += count;
    return count > 0;
  }

 private:
  static SoundFile& self(void* user) { return *static_cast<SoundFile*>(user); }
  static sf_count_t length(void* user) {
    return static_cast<sf_count_t>(self(user).end_ - self(user).begin_);
  }
  static sf_count_t tell(void* user) { return self(user).position_; }
  static sf_count_t seek_bytes(sf_count_t offset, int whence, void* user) {
    const sf_count_t base = whence == SEEK_CUR ? tell(user) : whence == SEEK_END ? length(user) : 0;
    return self(user).position_ = base + std::clamp(offset, -base, length(user) - base);
  }
  static sf_count_t read_bytes(void* into, sf_count_t count, void* user) {
    SoundFile& file = self(user);
    try {
      file.bytes_.seek(file.begin_ + file.position_);
      const auto part = file.bytes_.take(std::min(count, length(user) - file.position_));
      count = static_cast<sf_count_t>(part.copy(static_cast<char*>(into), part.size()));
      file.position_ += count;
      return count;
    } catch (...) {
      file.failure_ = std::current_exception();  // It must not unwind through C.
      return 0;
    }
  }

  Bytes& bytes_;
  uint64_t begin_;
  uint64_t end_;
  sf_count_t position_ = 0;
  sf_count_t frame_ = 0;
  std::exception_ptr failure_;
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, decltype(&sf_close)> file_{nullptr, sf_close};
};

class SndfileDecoder : public Decoder {
 public:
  // Link i lies between bounds[i] and bounds[i + 1].
  SndfileDecoder(const DecoderContext& context, std::vector<uint64_t> bounds)
      : context_(context), bounds_(std::move(bounds)) {
    for (link_ = bounds_.size() - 1; link_ > 0;) {
      open(link_ - 1);
      if (!file_->usable()) break;
      duration_ += file_->duration().value_or(0);
    }
  }

  [[nodiscard]] bool usable() const { return file_->usable(); }

  bool read(DecodedBlock& block) override {
    if (rescuer_) return read_rescued(block);
    while (!file_->read(block)) {
      if (link_ + 2 == bounds_.size()) {
        const bool complete = !file_->failed() && seconds_ > duration_ - 0.25;
        if (!complete) return rescue(block);
        if (!open_joined_file()) return false;
      } else {
        open(link_ + 1);
      }
    }
    seconds_ += block.seconds();
    return true;
  }

  [[nodiscard]] std::optional<double> duration() const override {
    return duration_ > 0 ? std::optional(duration_) : std::nullopt;
  }

  double seek(double seconds) override {
    const auto target = static_cast<int64_t>(seconds) - 1;  // A codec needs a moment to settle.
    if (target <= 0 || seconds >= file_->duration().value_or(0)) return 0;
    // libFLAC's search could land in a later file, whose frames are numbered from zero again.
    if (file_->states_no_length() && find_flac_or_caf(context_.bytes, bounds_[0] + 1)) return 0;
    if (file_->seek(target)) return seconds_ = static_cast<double>(target);
    open(0);
    return 0;
  }

 private:
  void open(size_t link) {
    link_ = link;
    file_.emplace(context_.bytes, bounds_[link], bounds_[link + 1]);
  }

  // Looking only once the last link has ended spares every other file a second reading.
  bool open_joined_file() {
    if (!file_->states_no_length()) return false;
    constexpr uint64_t read_ahead = 1 << 17;  // More than the decoders buffer.
    const uint64_t from = std::max(file_->position(), bounds_[link_] + 1 + read_ahead) - read_ahead;
    const std::optional<uint64_t> start = find_flac_or_caf(context_.bytes, from);
    if (!start) return false;
    bounds_.insert(bounds_.end() - 1, *start);
    open(link_ + 1);
    if (!file_->usable()) {
      context_.warn(fmt::format("the file joined on at {} cannot be read", clock_time(seconds_)));
      return false;
    }
    duration_ += file_->duration().value_or(0);
    return true;
  }

  bool rescue(DecodedBlock& block) {
    context_.warn(fmt::format("the audio is damaged or cut short at {}", clock_time(seconds_)));
    try {
      rescuer_ = open_ffmpeg(quiet_context_);
    } catch (const Error& error) {
      if (seconds_ == 0 || error.code() == ErrorCode::cancelled) throw;
      context_.warn("whatever follows is lost, since ffmpeg could not take over");
      return false;
    }
    return read_rescued(block);
  }

  // ffmpeg starts from the beginning, so what was already read is dropped.
  bool read_rescued(DecodedBlock& block) {
    if (!rescuer_->read(block)) return false;
    const double repeated = std::clamp(seconds_, 0.0, block.seconds());
    seconds_ -= repeated;
    const auto frames = static_cast<ptrdiff_t>(std::lround(repeated * block.rate));
    block.samples.erase(block.samples.begin(), block.samples.begin() + frames * block.channels);
    return true;
  }

  const DecoderContext& context_;
  DecoderContext quiet_context_{context_.bytes, context_.track, context_.stop,
                                [](const std::string&) {}};
  std::vector<uint64_t> bounds_;
  size_t link_ = 0;
  std::optional<SoundFile> file_;
  std::unique_ptr<Decoder> rescuer_;
  double duration_ = 0;
  double seconds_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> open_sndfile(const DecoderContext& context) {
  Bytes& bytes = context.bytes;
  // libsndfile would take these for MP3 and complain on standard error.
  if (bytes.peek(1) == "\xff") return nullptr;
  std::vector<uint64_t> bounds{bytes.position()};
  bool whole = true;
  if (bytes.peek(4) != "OggS") {
    whole = follow_lengths(bytes, bounds);
  } else {
    OggLayout layout = scan_ogg(bytes);
    if (layout.multiplexed) return nullptr;
    if (layout.damaged) context.warn("some of the audio is damaged");
    if (layout.cut_short) context.warn("the file is cut short");
    if (layout.damaged || layout.link_starts.empty()) return nullptr;
    bounds = std::move(layout.link_starts);
  }
  bounds.push_back(*bytes.size());
  auto decoder = std::make_unique<SndfileDecoder>(context, std::move(bounds));
  if (!decoder->usable()) return nullptr;
  if (!whole) context.warn("the file is cut short");
  return decoder;
}

}  // namespace harken
