// Turns operations into launches.
#pragma once

#include <string>
#include <vector>

#include "core/operations.h"
#include "opencl/launch.h"

namespace harken::kernels::opencl {

// `half` says whether the device computes in f16.
std::vector<Variant> matmul_variants(const Hardware& hardware, bool half, const Matmul& matmul);
Launches plan(const Hardware& hardware, const Matmul& matmul, const std::string& variant);

// Every other operation has one variant.
Launches plan(const Hardware& hardware, const Copy& copy);
Launches plan(const Hardware& hardware, const Pack& pack);
Launches plan(const Hardware& hardware, const AddRepeat& add);
Launches plan(const Hardware& hardware, const FmaRepeat& fma);
Launches plan(const Hardware& hardware, const Scatter& scatter);
Launches plan(const Hardware& hardware, const CacheWrite& write);
Launches plan(const Hardware& hardware, const Gather& gather);
Launches plan(const Hardware& hardware, const Unfold& unfold);
Launches plan(const Hardware& hardware, const LayerNorm& norm);
Launches plan(const Hardware& hardware, const LogSpectrum& spectrum);
Launches plan(const Hardware& hardware, const Pick& pick);
Launches plan(const Hardware& hardware, const Attention& attention);
Launches plan(const Hardware& hardware, const SelfAttention& attention);
Launches plan(const Hardware& hardware, const CrossAttention& attention);

// The group size of the kernels that have no better one of their own.
inline int usual_group(const Hardware& hardware) { return hardware.group_size >= 256 ? 256 : 128; }

}  // namespace harken::kernels::opencl
