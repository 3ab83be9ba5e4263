// What the opaque handles hold.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "harken/engine.h"
#include "harken/harken.h"

namespace harken::c_api {

// A Segment as C sees it, for as long as the Segment lives.
class SegmentView {
 public:
  explicit SegmentView(const Segment& segment);
  SegmentView(const SegmentView&) = delete;
  SegmentView& operator=(const SegmentView&) = delete;

  [[nodiscard]] const harken_segment* get() const { return &view_; }

 private:
  std::vector<harken_word> words_;
  harken_segment view_;
};

}  // namespace harken::c_api

struct harken_engine {
  harken::Engine engine;
};

struct harken_transcript {
  explicit harken_transcript(harken::Transcript result);

  harken::Transcript transcript;
  std::string text;
  std::deque<harken::c_api::SegmentView> segments;
  std::vector<harken_turn> turns;
};
