#pragma once

#include <cstdint>
#include <functional>

namespace harken::kernels {

// Calls work(begin, end) for runs that cover 0 to `count`. An item costs about `cost` arithmetic
// steps; threads are started only where the total repays them. The first exception is passed on.
void parallel_runs(int64_t count, int64_t cost, const std::function<void(int64_t, int64_t)>& work);

}  // namespace harken::kernels
