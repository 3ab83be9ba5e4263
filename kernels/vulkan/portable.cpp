// Launches of portable kernels.
#include <algorithm>

#include "gpu/interleave.h"
#include "vulkan/kernels.h"
#include "vulkan/panels.h"

namespace harken::kernels::vulkan {
namespace {

constexpr uint32_t threads = 128;

// A bit for each axis along which `pattern` starts over. A size of 1 needs none: its stride is 0.
uint32_t wraps(const Tensor& pattern, const std::array<int64_t, 4>& extent) {
  uint32_t axes = 0;
  for (int axis = 0; axis < 4; ++axis) {
    if (pattern.shape[axis] > 1 && pattern.shape[axis] < extent[axis]) axes |= 1U << axis;
  }
  return axes;
}

// Binds an argument, and returns its field among the parameters of portable.glsl.
Words pass(Launch& launch, const gpu::Argument& argument) {
  const gpu::Value& value = argument.value;
  if (const auto* real = std::get_if<float>(&value)) return {*real};
  if (const auto* index = std::get_if<int64_t>(&value)) return {*index};
  if (const auto* activation = std::get_if<Activation>(&value)) return {*activation};
  if (const auto* packed = std::get_if<gpu::Packed>(&value)) return bind_weights(launch, **packed);
  if (const auto* workspace = std::get_if<gpu::Workspace>(&value)) {
    launch.workspace(argument.name, Binding::Kind::partials, workspace->bytes);
    return {0};
  }
  const auto& tensor = std::get<Tensor>(value);
  if (argument.type == "Table") return bind_weights(launch, tensor);
  launch.bind(argument.name, tensor, argument.is_written());
  if (argument.type == "Indices" || argument.type == "Words" || argument.type == "Results")
    return {tensor.offset};
  Words words = view_of(tensor);
  if (argument.type == "Pattern")
    words.insert(words.end(), tensor.shape.begin(), tensor.shape.end());
  return words;
}

Launch with_arguments(Launch launch, const gpu::Launch& op, int64_t width) {
  uint32_t wrapping = 0;
  for (size_t slot = 0; slot < op.arguments.size(); ++slot) {
    const gpu::Argument& argument = op.arguments[slot];
    launch.set_words(std::string(argument.name) + "_argument", pass(launch, argument));
    if (argument.type == "Pattern") wrapping |= wraps(op.get(argument.name), op.extent) << 4 * slot;
  }
  return launch.set({{"QUADS", width / 4}, {"WRAPS", wrapping}});
}

}  // namespace

Launch plan(const gpu::Launch& op) {
  const auto shader = static_cast<Shader>(op.number);
  if (const gpu::Groups& groups = op.groups; groups.count > 0) {
    return with_arguments(Launch(shader, groups.threads, groups.count), op, 4)
        .set({{"ITEMS", groups.items}, {"SHARED_FLOATS", groups.shared_floats}});
  }
  // A thread writes 16 bytes, unless it reads a Table, which comes in octets.
  const bool octets = std::ranges::any_of(op.arguments, [&](const gpu::Argument& one) {
    return one.type == "Table" || (one.is_written() && op.get(one.name).type == DType::f16);
  });
  const int64_t width = octets ? 8 : 4;
  const Interleaving order(ceil_div(op.packets(width), threads), width * threads,
                           op.pattern_elements());
  Launch launch = with_arguments(Launch(shader, threads, order.groups), op, width);
  const auto [outer, planes, rows, columns] = op.extent;
  launch.set({{"BATCHED", outer * planes > 1}, {"packets", op.packets(width)}, {"planes", planes}});
  return launch.set(
      {{"rows", rows}, {"columns", columns}, {"turns", order.turns}, {"period", order.period}});
}

}  // namespace harken::kernels::vulkan
