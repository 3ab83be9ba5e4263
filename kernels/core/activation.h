// What a product or add_repeat applies to each of its results.
#pragma once

#include <cstdint>

namespace harken::kernels {

// Shaders and OpenCL kernels know these by their numbers.
enum class Activation : uint8_t { none, gelu };

// From the options of the public API.
template <typename Options>
constexpr Activation activation_of(const Options& options) {
  return options.gelu ? Activation::gelu : Activation::none;
}

}  // namespace harken::kernels
