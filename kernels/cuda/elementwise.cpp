// Launches of device/elementwise.cu.
#include <limits>

#include "cuda/lower.h"

namespace harken::kernels::cuda {
namespace {

Divisor divisor(int64_t value) {
  return {static_cast<uint64_t>(value), std::numeric_limits<uint64_t>::max() / value};
}

Extent extent_of(const std::array<int64_t, 4>& shape, int64_t packet_width) {
  const int64_t per_row = ceil_div(shape[3], packet_width);
  return {.packets = static_cast<uint64_t>(shape[0] * shape[1] * shape[2] * per_row),
          .per_row = divisor(per_row),
          .rows = divisor(shape[2]),
          .planes = divisor(shape[1]),
          .columns = shape[3]};
}

Pattern pattern_of(const Tensor& tensor) {
  const auto& shape = tensor.shape;
  return {view_of(tensor),
          {divisor(shape[0]), divisor(shape[1]), divisor(shape[2]), divisor(shape[3])}};
}

void launch_repeat(Plan& plan, const char* name, const Tensor& x, RepeatParameters parameters) {
  parameters.extent = extent_of(x.shape, 8);
  parameters.x = view_of(x);
  Grid grid = one_thread_each(parameters.extent.packets);
  // Each part of a tall pattern serves all its repeats while it is in the cache.
  const Pattern& pattern = parameters.add;
  const auto period =
      static_cast<int64_t>(pattern.shape[2].value * parameters.extent.per_row.value);
  constexpr int64_t max_layers = 65535;
  if (pattern.shape[3].value > 1)
    grid.layers = std::min({ceil_div(period, plain_threads), grid.blocks, max_layers});
  grid.blocks = ceil_div(grid.blocks, grid.layers);
  plan.launch(Module::elementwise, name, grid, parameters);
}

// Up to two copies of one shape and type.
void launch_copies(Plan& plan, std::initializer_list<Copy> copies, const Tensor& indices) {
  const Copy& first = *copies.begin();
  const bool half = first.to.type == DType::f16;  // Either way a thread writes 16 bytes.
  CopyParameters parameters{.extent = extent_of(first.from.shape, half ? 8 : 4),
                            .indices = pointer<int32_t>(indices)};
  Grid grid = one_thread_each(parameters.extent.packets);
  grid.layers = 0;
  for (const Copy& copy : copies) {
    parameters.from[grid.layers] = view_of(copy.from);
    parameters.to[grid.layers++] = view_of(copy.to);
  }
  plan.launch(Module::elementwise, half ? "copy_f16" : "copy_f32", grid, parameters);
}

// Moves the rows of a matrix to the outermost axis.
Tensor rows_outermost(Tensor matrix) {
  std::swap(matrix.shape[0], matrix.shape[2]);
  std::swap(matrix.strides[0], matrix.strides[2]);
  return matrix;
}

}  // namespace

void lower(Plan& plan, const Copy& op) {
  const auto& shape = op.to.shape;
  const bool turning = op.from.strides[2] == 1 && op.from.strides[3] > 1 && op.to.strides[3] == 1;
  if (!turning || shape[2] < 8 || shape[3] < 8) return launch_copies(plan, {op}, {});
  const CopyParameters parameters{
      .extent = extent_of(shape, warp_size), .from = {view_of(op.from)}, .to = {view_of(op.to)}};
  const int64_t tiles =
      shape[0] * shape[1] * ceil_div(shape[2], warp_size) * ceil_div(shape[3], warp_size);
  plan.launch(Module::elementwise, "transpose", {.blocks = tiles}, parameters);
}

void lower(Plan& plan, const Scatter& op) { launch_copies(plan, {{op.from, op.to}}, op.indices); }

void lower(Plan& plan, const CacheWrite& op) {
  launch_copies(plan,
                {{rows_outermost(op.k), rows_outermost(op.cache.keys)},
                 {rows_outermost(op.v), rows_outermost(op.cache.values)}},
                op.cells);
}

void lower(Plan& plan, const Pack& op) {
  const DevicePanels& panels = on_device(*op.to);
  lower(plan, Copy{op.from, panels.tensor()});
  plan.note_write(panels.buffer());
}

void lower(Plan& plan, const AddRepeat& op) {
  launch_repeat(plan, "add_repeat", op.x,
                {.residual = view_of(op.residual),
                 .add = pattern_of(op.pattern),
                 .scale = op.scale,
                 .gelu = op.gelu});
}

void lower(Plan& plan, const FmaRepeat& op) {
  launch_repeat(plan, "fma_repeat", op.x, {.mul = pattern_of(op.mul), .add = pattern_of(op.add)});
}

void lower(Plan& plan, const Unfold& op) {
  const Tensor out = op.out.reshaped({op.out.shape[1], op.out.rows(), op.taps, op.x.columns()});
  const UnfoldParameters parameters{.extent = extent_of(out.shape, 8),
                                    .x = view_of(op.x),
                                    .out = view_of(out),
                                    .length = op.x.rows(),
                                    .stride = op.stride};
  plan.launch(Module::elementwise, "unfold", one_thread_each(parameters.extent.packets),
              parameters);
}

void lower(Plan& plan, const Gather& op) {
  const GatherParameters parameters{
      .table = view_of(op.table),
      .weights = op.weights ? on_device(*op.weights).weights() : Weights{},
      .indices = pointer<int32_t>(op.indices),
      .first_row = op.first_row,
      .table_rows = op.weights ? op.weights->format().rows : op.table.rows(),
      .rows = op.out.rows(),
      .columns = op.out.columns(),
      .add = view_of(op.add),
      .out = view_of(op.out)};
  plan.launch(Module::elementwise, "gather", one_thread_each(op.out.elements()), parameters);
}

Tensor staged(Plan& plan, const Tensor& tensor, DType type) {
  Tensor from = tensor;
  for (int axis = 0; axis < 2; ++axis) {
    if (from.strides[axis] == 0) from.shape[axis] = 1;
  }
  Tensor to =
      plan.scratch(type, {from.shape[0], from.shape[1], from.rows(), round_up(from.columns(), 8)})
          .slice(3, 0, from.columns());
  lower(plan, Copy{from, to});
  return to.broadcast({tensor.shape.begin(), tensor.shape.end()});
}

void expand(Plan& plan, const DevicePanels& panels, int64_t first_row, const Tensor& to) {
  const ExpandParameters parameters{.weights = panels.weights(),
                                    .first_row = narrow(first_row),
                                    .rows = narrow(to.rows()),
                                    .columns = narrow(to.columns()),
                                    .out = pointer<uint16_t>(to)};
  plan.launch(Module::elementwise, "expand", one_thread_each(narrow(to.elements() / 8)),
              parameters);
}

void finish_product(Plan& plan, const Matmul& op, const Tensor& sums, int parts) {
  const FinishParameters parameters{.extent = extent_of(op.out.shape, 4),
                                    .sums = view_of(sums),
                                    .bias = view_of(op.bias),
                                    .add = view_of(op.add),
                                    .out = view_of(op.out),
                                    .parts = parts,
                                    .part_stride = sums.elements(),
                                    .gelu = op.gelu};
  plan.launch(Module::elementwise, "finish_product", one_thread_each(parameters.extent.packets),
              parameters);
}

}  // namespace harken::kernels::cuda
