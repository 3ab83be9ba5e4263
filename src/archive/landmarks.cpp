#include "archive/landmarks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "archive/paths.h"

namespace harken::archive {
namespace {

constexpr size_t most_marks = 4;
constexpr double rounding = 0.002;

// Nobody corrects tokens. Without them, a correction tends to spare either the times or the text.
std::vector<uint64_t> marks_of(const Segment& segment) {
  if (segment.tokens.empty()) {
    return {base::fingerprint(fmt::format("{:.2f} {:.2f}", segment.start, segment.end)),
            base::fingerprint(segment.text)};
  }
  std::string text = fmt::format("{} {}", segment.seek, std::lround(100 * segment.avg_logprob));
  for (const int token : segment.tokens) text += fmt::format(" {}", token);
  return {base::fingerprint(text)};
}

double stated_duration(const Transcript& transcript) {
  const bool implied = std::ranges::any_of(transcript.segments, [&](const Segment& segment) {
    return segment.tokens.empty() && segment.end >= transcript.duration;
  });
  return implied ? 0 : transcript.duration;
}

}  // namespace

Landmarks Landmarks::of(const Transcript& transcript) {
  Landmarks landmarks{.duration = stated_duration(transcript)};
  for (const Segment& segment : transcript.segments) landmarks.add(segment);
  return landmarks;
}

void Landmarks::add(const Segment& segment) {
  for (const uint64_t mark : marks_of(segment)) {
    marks.insert(std::ranges::upper_bound(marks, mark), mark);
    if (marks.size() > most_marks) marks.pop_back();
  }
}

bool Landmarks::found_in(const Transcript& transcript) const {
  const double other = stated_duration(transcript);
  if (duration > 0 && other > 0 && std::abs(duration - other) > rounding) return false;
  return marks.empty() || std::ranges::any_of(transcript.segments, [this](const Segment& segment) {
           const std::vector<uint64_t> theirs = marks_of(segment);
           return std::ranges::find_first_of(theirs, marks) != theirs.end();
         });
}

}  // namespace harken::archive
