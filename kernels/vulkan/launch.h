// One run of a kernel, described without touching the device. The planners in kernels.h make them.
#pragma once

#include <bit>
#include <compare>
#include <set>
#include <string_view>
#include <vector>

#include "harken/kernels/activation.h"
#include "harken/kernels/tensor.h"
#include "vulkan/shaders.h"

namespace harken::kernels::vulkan {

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

// 32 bits of an argument: a float, or an integer or a flag.
struct Word {
  template <std::integral Integer>
  Word(Integer value) : bits(static_cast<uint32_t>(value)) {}
  Word(Activation value) : bits(static_cast<uint32_t>(value)) {}
  Word(float value) : bits(std::bit_cast<uint32_t>(value)), is_float(true) {}

  uint32_t bits;
  bool is_float = false;
};
using Words = std::vector<Word>;

struct Named {
  std::string_view name;
  Word value;
};

// A tensor as the View or the Matrix of tensor.glsl.
Words view_of(const Tensor& tensor);
Words matrix_of(const Tensor& tensor);

inline constexpr uint32_t parameter_words = 32;  // The push constants that every device has.

// Arguments go by the names that the shader declares. A name that it lacks, or a value of another
// type or size, throws at once, and check_complete throws for one that was left out.
class Launch {
 public:
  Launch(Shader shader, uint32_t threads, int64_t groups, uint32_t subgroup = 0);

  // Binds a tensor, which may be absent. For `x`, this also sets whichever of the parameters
  // x_offset, x_matrix, x_view and x_batch (the two outer strides) the shader has.
  Launch& bind(std::string_view name, const Tensor& tensor, bool written);
  Launch& reads(std::string_view name, const Tensor& tensor) { return bind(name, tensor, false); }
  Launch& writes(std::string_view name, const Tensor& tensor) { return bind(name, tensor, true); }
  Launch& workspace(std::string_view name, Binding::Kind kind, size_t bytes);

  // Specialisation constants and push constants alike.
  Launch& set(const std::vector<Named>& values);
  Launch& set_words(std::string_view name, const Words& words);

  void check_complete(uint32_t most_bindings) const;

  [[nodiscard]] const Kernel& kernel() const { return kernel_; }
  [[nodiscard]] const std::vector<Binding>& bindings() const { return bindings_; }
  [[nodiscard]] const std::vector<uint32_t>& parameters() const { return parameters_; }
  [[nodiscard]] int64_t groups() const { return groups_; }

 private:
  const Slot& take(std::string_view name, bool binding);
  [[noreturn]] void mismatch(const char* fault, std::string_view name) const;

  Kernel kernel_;
  const Interface* interface_;
  std::set<const Slot*> given_;
  std::vector<Binding> bindings_;
  std::vector<uint32_t> parameters_;  // The first is `first_group`, which each dispatch sets.
  int64_t groups_;
};

using Launches = std::vector<Launch>;

}  // namespace harken::kernels::vulkan
