// From operations to launches. Nothing here touches a device.
#pragma once

#include <span>
#include <string>

#include "core/backend.h"
#include "gpu/launches.h"
#include "vulkan/adapter.h"
#include "vulkan/launch.h"

namespace harken::kernels::vulkan {

// Operations with shaders of their own: the variants, default first, and the launches of one.
std::vector<Variant> variants(const Capabilities& can, const Matmul& op);
std::vector<Variant> variants(const Capabilities& can, const Attention& op);
std::vector<Variant> variants(const Capabilities& can, const CrossAttention& op);
std::vector<Variant> variants(const Capabilities& can, const RelativeAttention& op);
Launches plan(const Capabilities& can, const Matmul& op, const std::string& variant);
Launches plan(const Capabilities& can, const Attention& op, const std::string& variant);
Launches plan(const Capabilities& can, const CrossAttention& op, const std::string& variant);
Launches plan(const Capabilities& can, const RelativeAttention& op, const std::string& variant);
Launches plan(const Capabilities& can, const SelfAttention& op, const std::string& variant);
Launches plan(const Capabilities& can, const Recode& op, const std::string& variant);

// The constants of coopmat.glsl and desk.glsl that describe the device.
inline Launch& set_units(Launch& launch, const MatrixUnits& unit) {
  return launch.set(
      {{"UNIT_M", unit.m}, {"UNIT_N", unit.n}, {"UNIT_K", unit.k}, {"SUBGROUP", unit.subgroup}});
}

// The others run portable kernels.
Launch plan(const gpu::Launch& op);

template <typename Op>
std::vector<Variant> variants(const Capabilities& /*can*/, const Op& /*op*/) {
  return {{"plain"}};
}

template <typename Op>
Launches plan(const Capabilities& can, const Op& op, const std::string& /*variant*/) {
  Launches all;
  for (const gpu::Launch& one : gpu::launches(op, {can.threads, can.shared_bytes}))
    all.push_back(plan(one));
  return all;
}

// The launches for one step, or for several that one kernel does at once.
struct Stage {
  size_t steps = 1;
  Launches launches;
  double cost = 0;  // Roughly in floating-point operations.
};

// Joins the first few steps if they are a product with a norm before it, a cache write
// after it, or both.
std::optional<Stage> fuse(const Capabilities& can, std::span<const Step> steps);

}  // namespace harken::kernels::vulkan
