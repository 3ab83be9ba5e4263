// NIST's Rich Transcription Time Marked format: a line of ten fields for each speaker's turn.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "output/text.h"
#include "output/writers.h"

namespace harken::output {
namespace {

// Spaces separate the fields, and nothing can escape them.
std::string field(std::string_view raw, const char* absent) {
  std::string text = one_line(raw);
  std::ranges::replace(text, ' ', '_');
  return text.empty() ? absent : text;
}

// The turns that were found by voice come with the summary. The segments serve where there are
// none, or where someone has given them a speaker that the turns lack.
class RttmWriter final : public Writer {
 public:
  explicit RttmWriter(const std::string& recording) : recording_(field(recording, "recording")) {}

  std::string add(const Segment& segment) override {
    if (segment.end > segment.start)
      segments_.push_back({segment.start, segment.end, segment.speaker});
    return {};
  }

  std::string finish(const Transcript& summary) override {
    std::set<std::string_view> names{""};
    for (const SpeakerTurn& turn : summary.turns) names.insert(turn.speaker);
    const auto is_new = [&](const SpeakerTurn& segment) {
      return !names.contains(segment.speaker);
    };
    const bool stale = summary.turns.empty() || std::ranges::any_of(segments_, is_new);
    std::string file;
    for (const SpeakerTurn& turn : stale ? segments_ : summary.turns) {
      file += fmt::format("SPEAKER {} 1 {:.3f} {:.3f} <NA> <NA> {} <NA> <NA>\n", recording_,
                          turn.start, turn.end - turn.start, field(turn.speaker, "Speaker"));
    }
    return file;
  }

 private:
  std::string recording_;
  std::vector<SpeakerTurn> segments_;
};

}  // namespace

std::unique_ptr<Writer> rttm_writer(const std::string& recording) {
  return std::make_unique<RttmWriter>(recording);
}

}  // namespace harken::output
