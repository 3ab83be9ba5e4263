#pragma once

#include <cstdint>

namespace harken::kernels {

// What an operation applies to each of its results. GELU is the exact one, and SiLU is x times its
// sigmoid. Shaders and OpenCL kernels know these by their numbers.
enum class Activation : uint8_t { none, gelu, relu, silu, sigmoid };

}  // namespace harken::kernels
