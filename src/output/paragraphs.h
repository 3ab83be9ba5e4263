// Regroups segments into the paragraphs of a document.
#pragma once

#include <string>
#include <vector>

#include "output/pieces.h"

namespace harken::output {

struct Paragraph {
  std::string time;     // "00:01:05"
  std::string speaker;  // Only where the speaker changes.
  std::string language;
  std::string text;
};

// A paragraph ends with its speaker's turn, at a long pause, and at the end of a sentence once it
// is long. The longer it is, the less of a pause or of punctuation that takes.
class Paragrapher {
 public:
  explicit Paragrapher(double offset) : offset_ms_(milliseconds(offset)) {}

  // These return the paragraphs that have ended.
  std::vector<Paragraph> add(const Segment& segment);
  std::vector<Paragraph> finish();

 private:
  [[nodiscard]] bool ends_before(const Piece& next, bool starts_segment) const;

  int64_t offset_ms_;
  SeamFinder seams_;
  Paragraph open_;
  std::string speaker_;
  int columns_ = 0;
  Joint joint_ = Joint::sentence;  // After the last word.
  int64_t spoken_until_ = 0;
};

}  // namespace harken::output
