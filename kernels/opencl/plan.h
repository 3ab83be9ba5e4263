// Turns operations into launches.
#pragma once

#include <string>
#include <vector>

#include "gpu/launches.h"
#include "opencl/launch.h"

namespace harken::kernels::opencl {

// `half` says whether the device computes in f16.
std::vector<Variant> matmul_variants(const Hardware& hardware, bool half, const Matmul& matmul);
Launches plan(const Hardware& hardware, const Matmul& matmul, const std::string& variant);

// Every other operation has one variant.
Launches plan(const Hardware& hardware, const Attention& attention, const std::string& variant);
Launches plan(const Hardware& hardware, const SelfAttention& attention, const std::string& variant);
Launches plan(const Hardware& hardware, const CrossAttention& attention,
              const std::string& variant);

// The rest run portable kernels.
Launch plan(const Hardware& hardware, const gpu::Launch& op);

template <typename Op>
Launches plan(const Hardware& hardware, const Op& op, const std::string& /*variant*/) {
  const gpu::Limits limits{hardware.group_size, static_cast<int64_t>(hardware.local_bytes)};
  Launches all;
  for (const gpu::Launch& one : gpu::launches(op, limits)) all.push_back(plan(hardware, one));
  return all;
}

// The group size of the kernels that have no better one of their own.
inline int usual_group(const Hardware& hardware) { return hardware.group_size >= 256 ? 256 : 128; }

}  // namespace harken::kernels::opencl
