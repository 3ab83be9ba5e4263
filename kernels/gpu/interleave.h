// An order for the work-groups of a pass over a tensor against which a large pattern repeats.
//
// In plain order the pattern has left the cache by the time it is needed again. So the groups go in
// bursts, and one burst of each repetition runs before the next burst of any: burst b of the launch
// does the work of burst (b % turns) * period + b / turns.
#pragma once

#include "core/rounding.h"

namespace harken::kernels {

struct Interleaving {
  static constexpr int64_t burst = 16;  // Work-groups. The kernels have the same constant.
  static constexpr int64_t least_pattern = 1 << 16;

  // For a pattern of so many elements, of which a work-group covers `span`.
  Interleaving(int64_t plain_groups, int64_t span, int64_t pattern) : groups(plain_groups) {
    if (pattern < least_pattern || plain_groups * span < 2 * pattern) return;
    period = ceil_div(pattern, span * burst);
    turns = ceil_div(plain_groups, period * burst);
    groups = turns * period * burst;
  }

  int64_t groups;  // To launch. Some may lie past the end.
  int64_t turns = 1;
  int64_t period = 0;
};

}  // namespace harken::kernels
