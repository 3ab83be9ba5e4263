// One run of a portable kernel, described in a way that suits every back end.
//
// A portable kernel is a function in a .kernel file, in the language that docs/contributing.md
// describes. The build reads its parameters, and a launch gives each a value by name. Those in ops/
// visit each element of a tensor. Those in gpu/ are group kernels, whose threads work together.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>
#include <variant>
#include <vector>

#include "core/rounding.h"
#include "harken/kernels/activation.h"
#include "harken/kernels/tensor.h"
#include "harken/kernels/weight_format.h"

namespace harken::kernels::gpu {

using Packed = std::shared_ptr<const Panels>;
// Memory that lasts until the end of the operation, the same for each of its launches.
struct Workspace {
  int64_t bytes;
};
using Value = std::variant<Tensor, Packed, Workspace, int64_t, float, Activation>;

struct Argument {
  std::string_view name;
  Value value;
  std::string_view type;  // As the kernel declares it, such as "Input". Launch fills it in.

  [[nodiscard]] bool is_written() const {
    return type == "Output" || type == "InOut" || type == "Results";
  }
};

// How a group kernel's work is divided.
struct Groups {
  int64_t count = 0;
  int threads = 0;
  int items = 0;          // The kernel's constant ITEMS.
  int shared_floats = 1;  // The size of its array SHARED.
};

struct Launch {
  // The kernel visits every element of a tensor of the shape `extent`. Throws unless `given` has
  // one value of the right type for each of its parameters, and no other.
  Launch(std::string_view name, const std::array<int64_t, 4>& extent,
         const std::vector<Argument>& given);
  Launch(std::string_view name, const Groups& groups, const std::vector<Argument>& given);

  // Throws for a name or a type that the kernel does not have.
  template <typename Type = Tensor>
  [[nodiscard]] const Type& get(std::string_view name) const {
    return std::get<Type>(argument(name).value);
  }
  [[nodiscard]] const Argument& argument(std::string_view name) const;

  // How many packets of `width` columns cover the extent. None spans two rows.
  [[nodiscard]] int64_t packets(int64_t width) const {
    return extent[0] * extent[1] * extent[2] * ceil_div(extent[3], width);
  }
  // Of the largest Pattern, or 0.
  [[nodiscard]] int64_t pattern_elements() const;

  const char* kernel = nullptr;
  size_t number = 0;  // The kernel's place in GPU_KERNELS.
  std::array<int64_t, 4> extent;
  Groups groups;                    // None, unless it is a group kernel.
  std::vector<Argument> arguments;  // In the order of the kernel's parameters.
};

}  // namespace harken::kernels::gpu
