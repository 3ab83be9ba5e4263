// Chooses and launches the kernels of cross-attention.
#include <algorithm>

#include "vulkan/kernels.h"

namespace harken::kernels::vulkan {
namespace {

constexpr int64_t share_bytes = 17 * 16;
constexpr uint32_t unit_keys = 32;  // In a step of cross_coopmat.comp.

// How a kernel divides the work.
struct Division {
  std::string name;
  Shader shader;
  uint32_t threads;
  int64_t rows;    // That share a pass.
  int64_t keys;    // In a step.
  int64_t groups;  // So many fill the device. The frames are split until there are as many.
};

// The default comes first.
std::vector<Division> divisions(const Capabilities& can, const CrossAttention& op) {
  // More than five rows would cost more registers than they save traffic.
  const int64_t room = can.shared_bytes / ((share_bytes * row_threads / 8) + 256 + 4);
  const int64_t rows = std::min<int64_t>({op.run, op.q.rows(), 5, room});
  std::vector<Division> all{{"whole", Shader::cross_attention, row_threads, rows, row_threads, 0}};
  if (!can.device_fences) return all;
  all.insert(all.begin(), {"split", Shader::cross_attention, row_threads, rows, row_threads,
                           int64_t{can.cores} * 2});
  if (!can.units || op.memory->spec.type != DType::f16) return all;
  const MatrixUnits& unit = *can.units;
  if (unit.m > unit.subgroup || unit_keys * unit.m % (8 * unit.subgroup) != 0 ||
      std::max(unit.n, unit.k) > unit_keys) {
    return all;
  }
  const bool shared = rows > 1 && op.q.type == DType::f16;
  all.insert(shared ? all.begin() : all.end(), {"coopmat", Shader::cross_coopmat, unit.subgroup,
                                                unit.m, unit_keys, int64_t{can.cores} * 16});
  return all;
}

}  // namespace

std::vector<Variant> variants(const Capabilities& can, const CrossAttention& op) {
  std::vector<Variant> all;
  for (const Division& one : divisions(can, op))
    all.push_back(
        {one.name, one.shader == Shader::cross_coopmat ? Precision::f16 : Precision::f32});
  return all;
}

Launches plan(const Capabilities& can, const CrossAttention& op, const std::string& variant) {
  const std::vector<Division> all = divisions(can, op);
  const Division& division = *std::ranges::find(all, variant, &Division::name);
  const bool on_units = division.shader == Shader::cross_coopmat;
  const int64_t heads = op.q.columns() / head_width;
  const int64_t pairs = op.q.rows() * heads;
  const int64_t frames = op.memory->spec.frames;

  constexpr int64_t most_splits = 16;
  const int64_t passes = ceil_div(op.q.rows(), std::min<int64_t>(division.rows, op.run)) * heads;
  const int64_t steps = ceil_div(frames, division.keys);
  const int64_t wanted = std::clamp<int64_t>(division.groups / passes, 1, most_splits);
  const int64_t span = ceil_div(steps, wanted) * division.keys;
  const int64_t splits = ceil_div(frames, span);

  Launch launch(division.shader, division.threads, pairs * splits, on_units ? division.threads : 0);
  launch.reads("q", op.q).reads("slots", op.slots).writes("result", op.out);
  launch.reads("k", op.memory->keys[op.layer]).reads("v", op.memory->values[op.layer]);
  launch.workspace("arrivals", Binding::Kind::counters, splits > 1 ? pairs * sizeof(uint32_t) : 0);
  launch.workspace("shares", Binding::Kind::partials,
                   splits > 1 ? pairs * splits * share_bytes : 0);
  if (on_units) set_units(launch, *can.units).set({{"KEYS", unit_keys}});
  launch.set({{"ROWS", division.rows}, {"SPLITS", splits}, {"heads", heads}});
  return {launch.set({{"row_count", op.q.rows()}, {"frames", frames}, {"span", span}})};
}

}  // namespace harken::kernels::vulkan
