// Launches of device/rounding.cu.
#include "core/layout.h"
#include "cuda/lower.h"

namespace harken::kernels::cuda {
namespace {

int64_t warps_for(int64_t columns) { return ceil_div(columns, rotated_run * rotated_runs); }

void launch_rounding(Plan& plan, const char* kernel, RoundParameters parameters, int64_t columns,
                     const RoundedRows& to) {
  parameters.levels = pointer<uint8_t>(to.levels);
  parameters.scales = pointer<float>(to.scales);
  parameters.rows = narrow(to.levels.rows());
  parameters.inner_batches = narrow(to.levels.shape[1]);
  parameters.columns = narrow(columns);
  parameters.runs = narrow(ceil_div(columns, rotated_run));
  plan.launch(Module::rounding, kernel,
              {.blocks = to.scales.elements(), .threads = warps_for(columns) * warp_size},
              parameters);
}

RoundedRows room_for(Plan& plan, const Tensor& x) {
  const auto& shape = x.shape;
  return {plan.scratch(DType::f16, {shape[0], shape[1], shape[2], rounded_pairs(shape[3])}),
          plan.scratch(DType::f32, {shape[0], shape[1], shape[2], 1})};
}

}  // namespace

bool can_round(int64_t columns) { return warps_for(columns) <= rounding_max_warps; }

bool can_round(const LayerNorm& op) {
  return op.x.columns() % 8 == 0 && is_aligned(op.x, 16 / size_of(op.x.type)) &&
         is_aligned(op.norm.gain, 4) && is_aligned(op.norm.bias, 4);
}

RoundedRows rounded(Plan& plan, const Tensor& x, Rounding rounding) {
  const bool ready = x.type == DType::f16 && is_aligned(x, 8) && x.columns() % 8 == 0;
  const Tensor halves = ready ? x : staged(plan, x, DType::f16);
  RoundedRows result = room_for(plan, x);
  launch_rounding(plan, "round_rows", {.x = view_of(halves), .rounding = rounding}, x.columns(),
                  result);
  return result;
}

RoundedRows rounded(Plan& plan, const LayerNorm& op, Rounding rounding) {
  RoundedRows result = room_for(plan, op.x);
  launch_rounding(
      plan, "round_normalised",
      {.x = view_of(op.x),
       .norm = {pointer<float>(op.norm.gain), pointer<float>(op.norm.bias), op.norm.epsilon},
       .rounding = rounding},
      op.x.columns(), result);
  return result;
}

void round_weights(Plan& plan, const DevicePanels& from, const RoundedPanels& to) {
  launch_rounding(plan, "round_weights",
                  {.weights = from.weights(), .rounding = to.format().rounding},
                  from.format().columns, to.rows());
}

void lower(Plan& plan, const Recode& op) {
  constexpr int64_t max_layers = 65535;
  const int64_t clips = op.values.shape[0], heads = op.values.shape[1];
  const int64_t octets = op.values.columns() / 8;
  const int64_t most = std::max<int64_t>(max_layers / heads, 1);
  Tensor values = op.values;
  values.rank = 4;
  for (int64_t first = 0; first < clips; first += most) {
    const int64_t count = std::min(most, clips - first);
    Grid grid = one_thread_each(narrow(values.rows() * octets));
    grid.layers = count * heads;
    plan.launch(Module::rounding, op.storing ? "store_rounded" : "load_rounded", grid,
                RecodeParameters{.values = view_of(values.slice(0, first, count)),
                                 .levels = view_of(op.levels),
                                 .peaks = view_of(op.peaks),
                                 .slots = pointer<int32_t>(op.slots) + first,
                                 .heads = static_cast<uint32_t>(heads),
                                 .frames = static_cast<uint32_t>(values.rows()),
                                 .octets = static_cast<uint32_t>(octets),
                                 .wide_groups = op.group() == 128});
  }
}

}  // namespace harken::kernels::cuda
