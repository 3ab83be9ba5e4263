// Launches of device/matmul_few_rows.cu, and what it can take over from its neighbours.
#include "core/layout.h"
#include "cuda/lower.h"

namespace harken::kernels::cuda {
namespace {

constexpr int64_t max_rows = 64;

struct Layout {
  int steps, splits, tiles;
  int block_rows, x_pitch;
  int sums_offset, raw_offset;  // The second is also the size, without a raw area.
  int64_t blocks;
};

// `restaged` says that every block repeats work on x, so that there should be few.
Layout layout_of(const Features& features, const Matmul& op, bool restaged) {
  const Panels::Format& format = op.weights->format();
  const int step = few_rows_step(format.format);
  const int64_t rows = op.out.rows();
  const int64_t output_tiles = ceil_div(format.rows, few_rows_tile);
  Layout layout{.steps = narrow(ceil_div(format.columns, step))};
  const auto strips = static_cast<unsigned>(ceil_div(layout.steps, few_rows_loads(format.format)));
  layout.splits = std::min<int>(std::bit_ceil(strips), few_rows_max_warps);

  const bool streaming = output_tiles > 8 * features.processors;
  const int most_warps =
      streaming && rows <= 2 ? knob("streamwarps", 8) : knob("maxwarps", few_rows_max_warps);
  const int least_warps = restaged || rows > 2 ? knob("normwarps", 8) : knob("minwarps", 4);
  layout.tiles = std::max(least_warps / layout.splits, 1);
  while (layout.tiles * layout.splits < most_warps &&
         ceil_div(output_tiles, layout.tiles) * 100 > features.processors * knob("spread", 125)) {
    layout.tiles *= 2;
  }
  layout.blocks = ceil_div(output_tiles, layout.tiles);

  // The padding spreads what a warp reads at once over the banks.
  layout.x_pitch = narrow(round_up(int64_t{layout.steps} * step * 2, 128) + (step == 32 ? 64 : 16));
  const int sum_bytes = layout.splits * layout.tiles * few_rows_tile * 4;
  const int fitting = std::min(features.shared_bytes, 100 << 10) / (layout.x_pitch + sum_bytes);
  if (fitting == 0) return layout;
  layout.block_rows = ceil_div(rows, ceil_div(rows, std::min(fitting, few_rows_limit)));
  layout.sums_offset = layout.block_rows * layout.x_pitch;
  layout.raw_offset = layout.sums_offset + (layout.block_rows * sum_bytes);
  return layout;
}

int64_t norm_bytes(const Matmul& op) { return (2 + op.a.rows()) * op.a.columns() * 4; }

int64_t merge_bytes(const Matmul& op, int parts) {
  return round_up(parts * ((op.a.elements() * 2) + (op.a.elements() / head_size * 4)), 16);
}

// Whether x can be made in shared memory from `raw_bytes`, and every block's doing so costs less
// than a kernel of its own.
bool can_restage(const Features& features, const Matmul& op, int64_t raw_bytes) {
  const Layout layout = layout_of(features, op, true);
  const int64_t per_processor = raw_bytes * ceil_div(layout.blocks, features.processors);
  return has_simple_ending(op) && layout.block_rows == op.a.rows() &&
         op.a.columns() % few_rows_step(op.weights->format().format) == 0 &&
         layout.raw_offset + raw_bytes <= features.shared_bytes &&
         per_processor <= (knob("restage", 100) << 10);
}

// The column of `out` at which `band` starts, if it is a band of its columns.
std::optional<int> band_start(const Tensor& out, const Tensor& band) {
  const int64_t first = band.offset - out.offset;
  if (band.buffer != out.buffer || first < 0 || first + band.columns() > out.columns() ||
      !same_view(out.slice(-1, first, band.columns()), band)) {
    return std::nullopt;
  }
  return static_cast<int>(first);
}

CacheMirror mirror_of(const Matmul& op, const CacheWrite& write) {
  return {.cells = pointer<int32_t>(write.cells),
          .caches = {pointer<uint16_t>(write.cache.keys), pointer<uint16_t>(write.cache.values)},
          .first_columns = {*band_start(op.out, write.k), *band_start(op.out, write.v)},
          .width = narrow(write.k.columns())};
}

const char* kernel_for(WeightFormat format) {
  if (format == WeightFormat::f16) return "few_rows_f16";
  return format == WeightFormat::int8 ? "few_rows_int8" : "few_rows_int4";
}

void launch_few_rows(Plan& plan, const Matmul& op, const Fused& fused) {
  const DevicePanels& panels = on_device(*op.weights);
  const bool merging = fused.parts.values != nullptr;
  const Layout layout = layout_of(plan.features(), op, fused.norm != nullptr || merging);
  FewRowsParameters parameters{
      .weights = panels.weights(),
      .parts = fused.parts,
      .ending = ending_of(op),
      .mirror = fused.cache_write != nullptr ? mirror_of(op, *fused.cache_write) : CacheMirror{},
      .rows = narrow(op.out.rows()),
      .block_rows = layout.block_rows,
      .steps = layout.steps,
      .splits = layout.splits,
      .tiles = layout.tiles,
      .x_pitch = layout.x_pitch,
      .sums_offset = layout.sums_offset,
      .raw_offset = layout.raw_offset};
  Grid grid{.blocks = layout.blocks,
            .layers = ceil_div(op.out.rows(), layout.block_rows),
            .threads = layout.splits * layout.tiles * warp_size,
            .shared_bytes = layout.raw_offset};
  if (fused.norm != nullptr) {
    const Norm& norm = fused.norm->norm;
    parameters.x = view_of(fused.norm->x);
    parameters.norm = {pointer<float>(norm.gain), pointer<float>(norm.bias), norm.epsilon};
    grid.shared_bytes += norm_bytes(op);
    plan.reads_early(*norm.gain.buffer);
    plan.reads_early(*norm.bias.buffer);
  } else if (merging) {
    grid.shared_bytes += merge_bytes(op, fused.parts.count);
  } else {
    const bool ready = op.a.type == DType::f16 && is_aligned(op.a, 8);
    parameters.x = view_of(ready ? op.a : staged(plan, op.a, DType::f16));
  }
  plan.reads_early(panels.buffer());
  plan.launch(Module::matmul_few_rows, kernel_for(panels.format().format), grid, parameters)
      .streamed = panels.extent();
}

}  // namespace

bool can_run_few_rows(const Features& features, const Matmul& op) {
  if (!op.weights || op.out.rows() > max_rows || op.out.shape[0] * op.out.shape[1] > 1)
    return false;
  const Panels::Format& format = op.weights->format();
  const bool row_offsets = format.group == 0 && format.has_offsets;
  return format.format != WeightFormat::f32 && !row_offsets &&
         layout_of(features, op, false).block_rows > 0;
}

bool prefers_few_rows(const Features& features, const Matmul& op) {
  // Tiled kernels would have to decode quantised weights in a pass of their own.
  if (op.weights->format().format != WeightFormat::f16) return true;
  return op.out.rows() <= knob("fewrows", few_rows_limit) &&
         (!features.hopper || layout_of(features, op, false).block_rows == op.out.rows());
}

bool can_fuse(const Features& features, const LayerNorm& before, const Matmul& op) {
  return before.x.type == DType::f32 && is_aligned(before.x, 4) &&
         is_aligned(before.norm.gain, 4) && is_aligned(before.norm.bias, 4) &&
         before.x.buffer != op.out.buffer && can_restage(features, op, norm_bytes(op));
}

bool can_fuse_merge(const Features& features, int parts, const Matmul& op) {
  return can_restage(features, op, merge_bytes(op, parts) * knob("mergecost", 2));
}

bool can_fuse(const Matmul& op, const CacheWrite& after) {
  const auto apart = [&](const Tensor& tensor) {
    return tensor.buffer != after.cache.keys.buffer && tensor.buffer != after.cache.values.buffer;
  };
  return has_simple_ending(op) && after.cache.keys.type == DType::f16 &&
         band_start(op.out, after.k) && band_start(op.out, after.v) && apart(op.a) &&
         apart(op.add) && apart(op.out);
}

void lower_few_rows(Plan& plan, const Matmul& op, const Fused& fused) {
  if (has_simple_ending(op)) return launch_few_rows(plan, op, fused);
  const Tensor sums = plan.scratch(DType::f32, {op.out.rows(), op.out.columns()});
  launch_few_rows(plan, {.a = op.a, .weights = op.weights, .out = sums}, {});
  finish_product(plan, op, sums, 1);
}

}  // namespace harken::kernels::cuda
