// How fast a device really is, since neither its kind nor its features say so.
#pragma once

#include <memory>
#include <optional>

#include "core/backend.h"

namespace harken::kernels {

// Operations a second in a GEMM with the weights that such a device usually gets: int8 on a CPU and
// f16 elsewhere. It is measured once for a device, driver and tier, in about a second, and cached.
double gemm_rate(const std::shared_ptr<Backend>& backend);

// The cached rate, without opening the device.
std::optional<double> known_gemm_rate(const DeviceInfo& info);

// Whether `rate` beats `usual` by more than a disturbed measurement would explain.
constexpr bool is_clearly_faster(double rate, double usual) { return rate > 1.25 * usual; }

}  // namespace harken::kernels
