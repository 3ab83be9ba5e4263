// From operations to launches. Nothing here touches a device.
#pragma once

#include <span>
#include <string>

#include "core/backend.h"
#include "vulkan/adapter.h"
#include "vulkan/launch.h"

namespace harken::kernels::vulkan {

// Operations with one kernel.
Launches plan(const Copy& op);
Launches plan(const AddRepeat& op);
Launches plan(const FmaRepeat& op);
Launches plan(const Scatter& op);
Launches plan(const CacheWrite& op);
Launches plan(const Gather& op);
Launches plan(const Pack& op);
Launches plan(const Unfold& op);
Launches plan(const LayerNorm& op);
Launches plan(const LogSpectrum& op);
Launches plan(const Pick& op);
Launches plan(const SelfAttention& op);

// Operations with a choice: the variants, default first, and the launches of one of them.
std::vector<Variant> variants(const Capabilities& can, const Matmul& op);
std::vector<Variant> variants(const Capabilities& can, const Attention& op);
std::vector<Variant> variants(const Capabilities& can, const CrossAttention& op);
Launches plan(const Capabilities& can, const Matmul& op, const std::string& variant);
Launches plan(const Capabilities& can, const Attention& op, const std::string& variant);
Launches plan(const Capabilities& can, const CrossAttention& op, const std::string& variant);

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
