// Launches of device/matmul_resident.cu, and what it can take over from its neighbours.
#include <fmt/core.h>

#include "cuda/lower.h"

namespace harken::kernels::cuda {
namespace {

constexpr int tile_rows = 16;
// Past this, as for a vocabulary, weights are better streamed.
constexpr int max_waves = 12;
// A kernel with a larger band holds the next one back until its own input is on the way. Tuned on
// an H100.
constexpr int patient_bytes = 48 << 10;

struct Layout {
  int steps = 0;  // For each warp.
  int threads = 0;
  int band = 0;  // 0 where the kernel cannot run.
  int band_offset = 0;
  int shared_bytes = 0;
};

Layout layout_of(const Features& features, const Matmul& op, const Fused& fused) {
  const int64_t depth = op.a.columns();
  Layout layout{.steps = depth <= resident_max_warps * 128 ? 4 : 16};
  if (depth % (layout.steps * 32) != 0 || depth > resident_max_warps * 512) return layout;
  layout.threads = depth / layout.steps;
  layout.band_offset = resident_header_bytes + (fused.norm != nullptr ? depth * 2 : 0);
  // Two blocks fit a multiprocessor, and the driver keeps 1 KiB for each.
  const int64_t room = ((features.shared_bytes - 1024) / 2) - layout.band_offset - 64;
  const int64_t tiles = layout.steps == 16 || fused.parts.values != nullptr ? 1 : 3;
  const int64_t most =
      std::min({room / ((depth * 2) + 32), tiles * tile_rows, layout.threads / op.out.rows()});
  const int64_t outputs = op.out.columns();
  if (most < 4 || outputs > most * features.processors * max_waves) return layout;
  const int64_t waves = ceil_div(outputs, most * features.processors);
  layout.band = ceil_div(outputs, waves * features.processors);
  layout.shared_bytes =
      layout.band_offset + (layout.band * depth * 2) + ((layout.band + 1) / 2 * 64);
  return layout;
}

std::string kernel_for(const Layout& layout, const Fused& fused) {
  const int64_t tiles = ceil_div(layout.band, tile_rows);
  if (fused.norm != nullptr) return fmt::format("resident_normalised_{}_4", tiles);
  if (fused.parts.values != nullptr) return "resident_merged_1_4";
  return fmt::format("resident_plain_{}_{}", tiles == 1 ? 1 : 3, layout.steps);
}

}  // namespace

bool can_run_resident(const Features& features, const Matmul& op, const Fused& fused) {
  // Turing has no asynchronous copies.
  if (features.capability < 80 || !op.weights || op.weights->format().format != WeightFormat::f16 ||
      op.out.rows() > resident_rows || op.out.shape[0] * op.out.shape[1] > 1 ||
      !has_simple_ending(op) || op.a.type != DType::f16 || !is_aligned(op.a, 8)) {
    return false;
  }
  const Layout layout = layout_of(features, op, fused);
  if (layout.band == 0) return false;
  if (const LayerNorm* norm = fused.norm) {
    return layout.steps == 4 && op.out.rows() == 1 && norm->x.type == DType::f32 &&
           is_aligned(norm->x, 4) && is_aligned(norm->norm.gain, 4) &&
           is_aligned(norm->norm.bias, 4) && norm->x.buffer != op.out.buffer;
  }
  return fused.parts.values == nullptr ||
         (layout.steps == 4 && op.out.rows() == 1 && fused.parts.count <= resident_rows);
}

void lower_resident(Plan& plan, const Matmul& op, const Fused& fused) {
  const DevicePanels& panels = on_device(*op.weights);
  const Layout layout = layout_of(plan.features(), op, fused);
  ResidentParameters parameters{.weights = panels.weights().data,
                                .x = view_of(op.a),
                                .parts = fused.parts,
                                .ending = ending_of(op),
                                .mirror = mirror_of(op, fused.cache_write),
                                .rows = narrow(op.out.rows()),
                                .outputs = narrow(op.out.columns()),
                                .depth = narrow(op.a.columns()),
                                .band = layout.band,
                                .band_offset = layout.band_offset,
                                .inverse_depth = 1 / static_cast<float>(op.a.columns()),
                                .patient = layout.shared_bytes > patient_bytes,
                                .bulk = plan.features().dependent_launch};
  if (fused.norm != nullptr) {
    const Norm& norm = fused.norm->norm;
    parameters.x = view_of(fused.norm->x);
    parameters.norm = {pointer<float>(norm.gain), pointer<float>(norm.bias), norm.epsilon};
    plan.reads_early(*norm.gain.buffer);
    plan.reads_early(*norm.bias.buffer);
  }
  plan.reads_early(panels.buffer());
  plan.launch(Module::matmul_resident, kernel_for(layout, fused),
              {.blocks = ceil_div(op.out.columns(), layout.band),
               .threads = layout.threads,
               .shared_bytes = layout.shared_bytes},
              parameters);
}

}  // namespace harken::kernels::cuda
