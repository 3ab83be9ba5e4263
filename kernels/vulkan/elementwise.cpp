// The kernels in which a thread owns a few neighbouring elements.
#include <algorithm>

#include "core/interleave.h"
#include "vulkan/kernels.h"
#include "vulkan/panels.h"

namespace harken::kernels::vulkan {
namespace {

constexpr uint32_t threads = 128;

int64_t octets_of(const Tensor& tensor) {
  return tensor.elements() / tensor.columns() * divide_up(tensor.columns(), 8);
}

Launch over_octets(Shader shader, int64_t octets) {
  return {shader, threads, divide_up(octets, threads)};
}

// As the constants of elementwise.comp.
enum class Arithmetic { copy, add_repeat, fma_repeat };

struct Elementwise {
  Arithmetic arithmetic;
  Tensor x, first, second;
  float scale = 1;
  bool gelu = false;
};

// A bit for each axis along which `pattern` starts over. A size of 1 needs none: its stride is 0.
uint32_t wraps(const Tensor& pattern, const Tensor& x) {
  uint32_t axes = 0;
  for (int axis = 0; axis < 4; ++axis) {
    if (pattern.shape[axis] > 1 && pattern.shape[axis] < x.shape[axis]) axes |= 1U << axis;
  }
  return axes;
}

Launches plan(const Elementwise& op) {
  const int64_t run = op.x.type == DType::f16 ? 8 : 4;
  const int64_t runs = op.x.elements() / op.x.columns() * divide_up(op.x.columns(), run);
  const bool two_patterns = op.arithmetic == Arithmetic::fma_repeat;
  const Interleaving order(divide_up(runs, threads), run * threads,
                           std::max(op.first.elements(), two_patterns ? op.second.elements() : 0));
  Launch launch(Shader::elementwise, threads, order.groups);
  launch.writes(op.x).reads(op.first).reads(op.second);
  launch.constants(op.arithmetic, op.gelu, op.x.shape[0] * op.x.shape[1] > 1,
                   wraps(op.first, op.x) | (wraps(op.second, op.x) << 4));
  launch.words(runs, order.turns, order.period);
  for (const Tensor* tensor : {&op.x, &op.first, &op.second}) launch.view(*tensor).shape(*tensor);
  return {launch.real(op.scale)};
}

// A matrix with its rows as the outermost axis, where Scatter takes its indices.
Tensor rows_outermost(const Tensor& matrix) {
  return matrix.reshaped({matrix.rows(), 1, 1, matrix.columns()});
}

}  // namespace

Launches plan(const Copy& op) { return plan(Elementwise{Arithmetic::copy, op.to, op.from}); }

Launches plan(const AddRepeat& op) {
  return plan(
      Elementwise{Arithmetic::add_repeat, op.x, op.pattern, op.residual, op.scale, op.gelu});
}

Launches plan(const FmaRepeat& op) {
  return plan(Elementwise{Arithmetic::fma_repeat, op.x, op.mul, op.add});
}

Launches plan(const Scatter& op) {
  Launch launch = over_octets(Shader::scatter, octets_of(op.from));
  launch.reads(op.from).reads(op.indices).writes(op.to);
  launch.words(octets_of(op.from)).shape(op.from).view(op.from).view(op.to);
  return {launch.words(op.indices.offset)};
}

Launches plan(const CacheWrite& op) {
  return {plan(Scatter{rows_outermost(op.k), op.cells, rows_outermost(op.cache.keys)}).front(),
          plan(Scatter{rows_outermost(op.v), op.cells, rows_outermost(op.cache.values)}).front()};
}

Launches plan(const Gather& op) {
  const Weights table(op.weights, op.table);
  Launch launch = over_octets(Shader::gather, octets_of(op.out));
  launch.reads(op.indices).reads(table.tensor()).reads(op.add).writes(op.out);
  launch.words(op.out.rows(), op.out.columns(), op.indices.offset, op.first_row,
               op.weights ? op.weights->format().rows : op.table.rows());
  table.describe(launch);
  return {launch.matrix(op.add).matrix(op.out)};
}

Launches plan(const Pack& op) {
  const int64_t octets =
      op.from.rows() * divide_up(op.from.columns(), panel_width) * panel_width / 8;
  Launch launch = over_octets(Shader::pack, octets);
  launch.reads(op.from).writes(Weights(op.to, {}).tensor());
  return {launch.words(octets, op.from.rows(), op.from.columns()).matrix(op.from)};
}

Launches plan(const Unfold& op) {
  const int64_t channels = op.x.columns();
  const Tensor lines = op.out.reshaped({op.out.elements() / channels, channels});
  Launch launch = over_octets(Shader::unfold, octets_of(lines));
  launch.reads(op.x).writes(lines);
  return {launch.words(octets_of(lines), op.x.offset, op.out.offset, op.x.rows(), op.out.rows(),
                       channels, op.taps, op.stride)};
}

}  // namespace harken::kernels::vulkan
