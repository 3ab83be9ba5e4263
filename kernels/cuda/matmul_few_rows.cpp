// Launches of device/matmul_few_rows.cu.
#include "core/fusion.h"
#include "cuda/lower.h"

namespace harken::kernels::cuda {
namespace {

constexpr int64_t max_rows = 64;

struct Layout {
  int steps, splits, tiles;
  int block_rows, x_pitch;
  int sums_offset, shared_bytes;
  int64_t blocks;
};

Layout layout_of(const Features& features, const Matmul& op) {
  const Panels::Format& format = op.weights->format();
  const int step = few_rows_step(format.format);
  const int64_t rows = op.out.rows();
  const int64_t output_tiles = ceil_div(format.rows, few_rows_tile);
  Layout layout{.steps = narrow(ceil_div(format.columns, step))};
  const auto strips = static_cast<unsigned>(ceil_div(layout.steps, few_rows_loads(format.format)));
  // Tuned on an H100. A matrix with rows enough to fill the device many times is hardly split.
  const bool streaming = output_tiles > 8 * features.processors;
  const int streaming_splits = format.format == WeightFormat::int4 ? 1 : 2;
  layout.splits =
      std::min<int>(std::bit_ceil(strips), streaming ? streaming_splits : few_rows_max_warps);
  // Larger blocks stage x fewer times.
  const bool large =
      rows > 2 || (!streaming && output_tiles * layout.splits > 5 * features.processors);
  layout.tiles = std::max((large ? few_rows_max_warps : 4) / layout.splits, 1);
  layout.blocks = ceil_div(output_tiles, layout.tiles);

  // The padding spreads what a warp reads at once over the banks.
  layout.x_pitch = narrow(round_up(int64_t{layout.steps} * step * 2, 128) + (step == 32 ? 64 : 16));
  const int sum_bytes = layout.splits * layout.tiles * few_rows_tile * 4;
  const int fitting = std::min(features.shared_bytes, 100 << 10) / (layout.x_pitch + sum_bytes);
  if (fitting == 0) return layout;
  layout.block_rows = ceil_div(rows, ceil_div(rows, std::min(fitting, few_rows_limit)));
  layout.sums_offset = layout.block_rows * layout.x_pitch;
  layout.shared_bytes = layout.sums_offset + (layout.block_rows * sum_bytes);
  return layout;
}

View halves_of(Plan& plan, const Tensor& x) {
  return view_of(x.type == DType::f16 && is_aligned(x, 8) ? x : staged(plan, x, DType::f16));
}

void launch_few_rows(Plan& plan, const Matmul& op, const CacheWrite* write) {
  const DevicePanels& panels = on_device(*op.weights);
  const Layout layout = layout_of(plan.features(), op);
  const FewRowsParameters parameters{.weights = panels.weights(),
                                     .x = halves_of(plan, op.a),
                                     .ending = ending_of(op),
                                     .mirror = mirror_of(op, write),
                                     .rows = narrow(op.out.rows()),
                                     .block_rows = layout.block_rows,
                                     .steps = layout.steps,
                                     .splits = layout.splits,
                                     .tiles = layout.tiles,
                                     .x_pitch = layout.x_pitch,
                                     .sums_offset = layout.sums_offset};
  const Grid grid{.blocks = layout.blocks,
                  .layers = ceil_div(op.out.rows(), layout.block_rows),
                  .threads = layout.splits * layout.tiles * warp_size,
                  .shared_bytes = layout.shared_bytes};
  plan.reads_early(panels.buffer());
  plan.launch(Module::matmul_few_rows,
              std::string("few_rows_") + traits_of(panels.format().format).name, grid, parameters);
}

}  // namespace

bool can_run_few_rows(const Features& features, const Matmul& op) {
  if (!op.weights || op.out.rows() > max_rows || op.out.shape[0] * op.out.shape[1] > 1)
    return false;
  const Panels::Format& format = op.weights->format();
  const bool row_offsets = format.group == 0 && format.has_offsets;
  return format.format != WeightFormat::f32 && !row_offsets &&
         layout_of(features, op).block_rows > 0;
}

bool prefers_few_rows(const Features& features, const Matmul& op) {
  // Tiled kernels would have to decode quantised weights in a pass of their own.
  if (op.weights->format().format != WeightFormat::f16) return true;
  return !features.hopper && op.out.rows() <= few_rows_limit;
}

bool can_mirror(const Matmul& op, const CacheWrite& write) {
  const auto apart = [&](const Tensor& tensor) {
    return tensor.buffer != write.cache.keys.buffer && tensor.buffer != write.cache.values.buffer;
  };
  return has_simple_ending(op) && write.cache.keys.type == DType::f16 &&
         op.out.type == DType::f16 && column_within(write.k, op.out) &&
         column_within(write.v, op.out) && apart(op.a) && apart(op.add) && apart(op.out);
}

CacheMirror mirror_of(const Matmul& op, const CacheWrite* write) {
  if (write == nullptr) return {};
  return {.cells = pointer<int32_t>(write->cells),
          .caches = {pointer<uint16_t>(write->cache.keys), pointer<uint16_t>(write->cache.values)},
          .first_columns = {*column_within(write->k, op.out), *column_within(write->v, op.out)},
          .width = narrow(write->k.columns())};
}

bool can_run_nibbles(const Features& features, const Matmul& op) {
  return can_run_few_rows(features, op) && op.out.rows() == 1 && has_simple_ending(op) &&
         op.weights->format().format == WeightFormat::int4 && op.weights->format().group != 0 &&
         op.a.columns() % 8 == 0 && op.a.columns() <= 16384;
}

bool prefers_nibbles(const Features& features, const Matmul& op) {
  return ceil_div(op.out.columns(), few_rows_tile) > 8 * features.processors;
}

void lower_nibbles(Plan& plan, const Matmul& op) {
  const DevicePanels& panels = on_device(*op.weights);
  const int64_t steps = ceil_div(op.a.columns(), few_rows_step(WeightFormat::int4));
  const FewRowsParameters parameters{.weights = panels.weights(),
                                     .x = halves_of(plan, op.a),
                                     .ending = ending_of(op),
                                     .steps = narrow(steps)};
  // Tuned on an H100: two blocks of up to 13 warps for each processor, and equal shares of tiles.
  const int64_t tiles = ceil_div(op.out.columns(), few_rows_tile);
  const int64_t most_blocks = 2 * int64_t{plan.features().processors};
  const int64_t rounds = ceil_div(tiles, most_blocks * 13);
  const int64_t warps = ceil_div(tiles, most_blocks * rounds);
  const Grid grid{.blocks = ceil_div(tiles, warps * rounds),
                  .threads = narrow(warps * warp_size),
                  .shared_bytes = (steps + 1) * (256 + 16)};
  plan.reads_early(panels.buffer());
  plan.launch(Module::matmul_nibbles, nibbles_variant, grid, parameters);
}

void lower_few_rows(Plan& plan, const Matmul& op, const CacheWrite* write) {
  if (has_simple_ending(op)) return launch_few_rows(plan, op, write);
  const Tensor sums = plan.scratch(DType::f32, {op.out.rows(), op.out.columns()});
  launch_few_rows(plan, {.a = op.a, .weights = op.weights, .out = sums}, nullptr);
  finish_product(plan, op, sums, 1);
}

}  // namespace harken::kernels::cuda
