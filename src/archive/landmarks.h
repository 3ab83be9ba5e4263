// A few things about a transcript that outlast corrections, to tell its corrected self from another
// transcript that was saved under the same name.
#pragma once

#include <cstdint>
#include <vector>

#include "harken/transcript.h"

namespace harken::archive {

struct Landmarks {
  std::vector<uint64_t> marks;  // The least few fingerprints of its segments, in order.
  double duration = 0;          // 0 where it merely follows from the last segment.

  static Landmarks of(const Transcript& transcript);
  void add(const Segment& segment);
  // With no marks there was no text, and so nothing to contradict.
  [[nodiscard]] bool found_in(const Transcript& transcript) const;
};

}  // namespace harken::archive
