// The operations that GPU back ends carry out with portable kernels, unless they have their own.
#pragma once

#include "core/operations.h"

namespace harken::kernels::gpu {

// What a device allows one group. It is at least 128 threads and 16 KiB.
struct Limits {
  int64_t threads;
  int64_t shared_bytes;
};

using Launches = std::vector<Launch>;

inline Launches launches(const Launch& op, const Limits& /*limits*/) { return {op}; }
inline Launches launches(const CacheWrite& op, const Limits& /*limits*/) { return {portable(op)}; }
Launches launches(const LayerNorm& op, const Limits& limits);
Launches launches(const LogSpectrum& op, const Limits& limits);
Launches launches(const RelativeAttention& op, const Limits& limits);
Launches launches(const Pick& op, const Limits& limits);

}  // namespace harken::kernels::gpu
