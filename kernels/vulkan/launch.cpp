#include "vulkan/launch.h"

#include <fmt/core.h>

#include "core/layout.h"
#include "harken/error.h"

namespace harken::kernels::vulkan {
namespace {

// The ids of the specialisation constants that tensor.glsl declares.
enum Constant { half_mask, aligned_mask, present_mask };

int64_t stride_of(const Tensor& tensor, int axis) {
  return tensor.shape[axis] > 1 ? tensor.strides[axis] : 0;
}

template <typename Value>
Value& grown_to(std::vector<Value>& values, size_t index) {
  if (values.size() <= index) values.resize(index + 1);
  return values[index];
}

}  // namespace

bool is_aligned(const Tensor& tensor) {
  const int64_t starts = tensor.offset | tensor.columns() | stride_of(tensor, 0) |
                         stride_of(tensor, 1) | stride_of(tensor, 2);
  return tensor.strides[3] == 1 && starts % 8 == 0;
}

Words view_of(const Tensor& tensor) {
  return {tensor.offset, stride_of(tensor, 0), stride_of(tensor, 1), stride_of(tensor, 2),
          stride_of(tensor, 3)};
}

Words matrix_of(const Tensor& tensor) {
  return {tensor.offset, stride_of(tensor, 2), stride_of(tensor, 3)};
}

Launch::Launch(Shader shader, uint32_t threads, int64_t groups, uint32_t subgroup)
    : kernel_{.shader = shader, .subgroup = subgroup, .constants = {0, 0, 0, threads, threads}},
      interface_(&interface_of(shader)),
      groups_(groups) {
  set({{"HALF_MASK", 0}, {"ALIGNED_MASK", 0}, {"PRESENT_MASK", 0}, {"THREADS", threads}});
  set({{"first_group", 0}});
}

void Launch::mismatch(const char* fault, std::string_view name) const {
  throw Error(ErrorCode::device_failure,
              fmt::format("the shader {} {} '{}'", name_of(kernel_.shader), fault, name));
}

const Slot& Launch::take(std::string_view name, bool binding) {
  const auto found = interface_->find(name);
  if (found == interface_->end() || (found->second.kind == Slot::Kind::binding) != binding)
    mismatch(binding ? "has no buffer" : "has no constant or parameter", name);
  given_.insert(&found->second);
  return found->second;
}

Launch& Launch::bind(std::string_view name, const Tensor& tensor, bool written) {
  const uint32_t index = take(name, true).index;
  Binding& binding = grown_to(bindings_, index);
  const auto describe = [&](const char* suffix, const Words& words) {
    const std::string parameter = std::string(name) + suffix;
    if (interface_->contains(parameter)) set_words(parameter, words);
  };
  describe("_offset", {tensor.offset});
  describe("_matrix", matrix_of(tensor));
  describe("_view", view_of(tensor));
  describe("_batch", {stride_of(tensor, 0), stride_of(tensor, 1)});
  if (!tensor) return *this;
  const uint32_t bit = 1U << index;
  kernel_.constants[present_mask] |= bit;
  if (tensor.type == DType::f16) kernel_.constants[half_mask] |= bit;
  if (tensor.type != DType::i32 && is_aligned(tensor)) kernel_.constants[aligned_mask] |= bit;
  if (tensor.elements() == 0) return *this;

  // Halves are written by whole words.
  binding = {.kind = Binding::Kind::tensor,
             .buffer = tensor.buffer.get(),
             .begin = tensor.offset * size_of(tensor.type) / 4 * 4,
             .end = ((end_of(tensor) * size_of(tensor.type)) + 3) / 4 * 4,
             .written = written};
  return *this;
}

Launch& Launch::workspace(std::string_view name, Binding::Kind kind, size_t bytes) {
  grown_to(bindings_, take(name, true).index) = {
      .kind = bytes == 0 ? Binding::Kind::absent : kind, .end = bytes, .written = true};
  return *this;
}

Launch& Launch::set(const std::vector<Named>& values) {
  for (const Named& named : values) set_words(named.name, {named.value});
  return *this;
}

Launch& Launch::set_words(std::string_view name, const Words& words) {
  const Slot& slot = take(name, false);
  if (words.size() != slot.words || words[0].is_float != slot.is_float)
    mismatch("has another type for", name);
  auto& list = slot.kind == Slot::Kind::constant ? kernel_.constants : parameters_;
  for (size_t i = 0; i < words.size(); ++i) grown_to(list, slot.index + i) = words[i].bits;
  return *this;
}

void Launch::check_complete(uint32_t most_bindings) const {
  for (const auto& [name, slot] : *interface_) {
    if (!given_.contains(&slot)) mismatch("was given no", name);
    if ((slot.kind == Slot::Kind::binding && slot.index >= most_bindings) ||
        (slot.kind == Slot::Kind::parameter && slot.index + slot.words > parameter_words))
      mismatch("has no room for", name);
  }
}

}  // namespace harken::kernels::vulkan
