// One run of a kernel, described without touching the device. The planners in kernels.h make them.
#pragma once

#include <compare>
#include <vector>

#include "harken/kernels/tensor.h"
#include "vulkan/shaders.h"

namespace harken::kernels::vulkan {

constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Whether every octet of a tensor's rows is whole and starts on a 16-byte boundary.
bool is_aligned(const Tensor& tensor);

// A shader with its specialisation constants: what a pipeline is compiled from.
struct Kernel {
  Shader shader{};
  uint32_t subgroup = 0;  // The size to pin, if any.
  std::vector<uint32_t> constants;

  auto operator<=>(const Kernel&) const = default;
};

struct Binding {
  // Besides tensors, a kernel may use workspace, which the launches of one step share. Counters
  // are zero when a replay starts; partial results start as anything.
  enum class Kind { absent, tensor, counters, partials };

  Kind kind = Kind::absent;
  const Buffer* buffer = nullptr;
  size_t begin = 0;  // The bytes that it may touch.
  size_t end = 0;
  bool written = false;
};

// Each call appends to one of three lists, in the order that the shader declares them.
class Launch {
 public:
  Launch(Shader shader, uint32_t threads, int64_t groups, uint32_t subgroup = 0);

  // Bindings. An absent tensor takes a place too.
  Launch& reads(const Tensor& tensor) { return bind(tensor, false); }
  Launch& writes(const Tensor& tensor) { return bind(tensor, true); }
  Launch& workspace(Binding::Kind kind, size_t bytes);

  // Specialisation constants, from id 5 on.
  template <typename... Values>
  Launch& constants(Values... values) {
    (kernel_.constants.push_back(static_cast<uint32_t>(values)), ...);
    return *this;
  }

  // Push constants, after `first_group`.
  template <typename... Values>
  Launch& words(Values... values) {
    (parameters_.push_back(static_cast<uint32_t>(values)), ...);
    return *this;
  }
  Launch& real(float value);
  Launch& shape(const Tensor& tensor);
  Launch& view(const Tensor& tensor);    // As View in tensor.glsl.
  Launch& matrix(const Tensor& tensor);  // As Matrix there.

  [[nodiscard]] const Kernel& kernel() const { return kernel_; }
  [[nodiscard]] const std::vector<Binding>& bindings() const { return bindings_; }
  [[nodiscard]] const std::vector<uint32_t>& parameters() const { return parameters_; }
  [[nodiscard]] int64_t groups() const { return groups_; }

 private:
  Launch& bind(const Tensor& tensor, bool written);

  Kernel kernel_;
  std::vector<Binding> bindings_;
  std::vector<uint32_t> parameters_;
  int64_t groups_;
};

using Launches = std::vector<Launch>;

}  // namespace harken::kernels::vulkan
