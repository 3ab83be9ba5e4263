// What a shader expects of the host, by name, as its SPIR-V declares it.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

namespace harken::kernels::vulkan {

struct Slot {
  enum class Kind { binding, constant, parameter };

  Kind kind = Kind::binding;
  uint32_t index = 0;  // The binding, the constant's id, or the first word among push constants.
  uint32_t words = 1;
  bool is_float = false;
};

using Interface = std::map<std::string, Slot, std::less<>>;

// A buffer goes by the name of its member, and one that tensor.glsl declares by its tensor's name.
// `code` must have kept its names, which an optimising compiler strips.
Interface interface_of(std::span<const uint32_t> code);

}  // namespace harken::kernels::vulkan
