// Launches attention over caches and memories, and the rounding of memories.
#include <algorithm>

#include "vulkan/kernels.h"

namespace harken::kernels::vulkan {
namespace {

// The work-group of attend_rows.glsl, which is also how many keys it takes at a time.
constexpr uint32_t row_threads = 128;
constexpr int64_t share_bytes = 17 * 16;

// One form of cross_attention.comp.
struct Pass {
  std::string name;
  uint32_t threads = row_threads;
  int64_t rows = 1;            // That share it.
  int64_t step = row_threads;  // The keys that a work-group takes at a time.
  int64_t team_keys = 0;       // Those that each subgroup takes, on matrix units.
  bool splits = true;          // Whether several work-groups may share the frames.
};

// The default comes first.
std::vector<Pass> passes_for(const Capabilities& can, const CrossAttention& op) {
  const MemorySpec& spec = op.memory->spec;
  std::vector<Pass> all;
  // More than five rows would cost more registers than they save traffic.
  const int64_t room = can.shared_bytes / ((share_bytes * row_threads / 8) + 256 + 4);
  const auto rows = std::min<int64_t>({op.run, op.q.rows(), 5, room});
  if (can.device_fences) all.push_back({.name = "split", .rows = rows});
  all.push_back({.name = "whole", .rows = rows, .splits = false});
  if (can.units && can.units->reductions && spec.type == DType::f16) {
    // With 16 keys a team, NVIDIA's driver gives wrong results.
    constexpr uint32_t keys = 32, desk_bytes = 2 * keys * 9 * 16;
    const uint32_t teams = can.shared_bytes > 4 * desk_bytes ? 4 : 2;
    const MatrixUnits& unit = *can.units;
    if (unit.n != unit.k || std::max(unit.m, unit.n) > 16 || teams * desk_bytes >= can.shared_bytes)
      return all;
    Pass pass{"coopmat2_whole", teams * unit.subgroup, unit.m, int64_t{teams} * keys, keys, false};
    all.push_back(pass);
    pass.name = "coopmat2_split";
    pass.splits = true;
    // A lone row is faster without matrix units.
    if (can.device_fences) all.insert(rows > 1 ? all.begin() : all.end(), pass);
  }
  return all;
}

int64_t splits_for(const Capabilities& can, const CrossAttention& op, const Pass& pass) {
  if (!pass.splits) return 1;
  constexpr int64_t most_splits = 16;
  const int64_t groups = can.cores * 2;
  const int64_t passes =
      ceil_div(op.q.rows(), std::min<int64_t>(pass.rows, op.run)) * op.q.columns() / head_width;
  const int64_t steps = ceil_div(op.memory->spec.frames, pass.step);
  const int64_t wanted = std::clamp<int64_t>(groups / passes, 1, most_splits);
  return ceil_div(steps, ceil_div(steps, wanted));
}

Shader shader_for(const Pass& pass, bool rounded) {
  if (pass.team_keys > 0) return rounded ? Shader::cross_coopmat2_rounded : Shader::cross_coopmat2;
  return rounded ? Shader::cross_attention_rounded : Shader::cross_attention;
}

}  // namespace

Launches plan(const Capabilities& /*can*/, const SelfAttention& op,
              const std::string& /*variant*/) {
  const int64_t heads = op.q.columns() / head_width;
  const CacheTable& table = op.table;
  Launch launch(Shader::self_attention, row_threads, op.q.rows() * heads);
  launch.reads("q", op.q).reads("k", op.cache.keys).reads("v", op.cache.values);
  launch.reads("table", table.table)
      .reads("starts", table.starts)
      .reads("positions", table.positions);
  return {launch.writes("result", op.out).set({{"heads", heads}})};
}

std::vector<Variant> variants(const Capabilities& can, const CrossAttention& op) {
  std::vector<Variant> all;
  for (const Pass& pass : passes_for(can, op))
    all.push_back({pass.name, pass.team_keys > 0 ? Precision::f16 : Precision::f32});
  return all;
}

Launches plan(const Capabilities& can, const CrossAttention& op, const std::string& variant) {
  const std::vector<Pass> all = passes_for(can, op);
  const Pass& pass = *std::ranges::find(all, variant, &Pass::name);
  const MemoryState& memory = *op.memory;
  const int64_t heads = op.q.columns() / head_width;
  const int64_t pairs = op.q.rows() * heads;
  const int64_t frames = memory.spec.frames;
  const int64_t splits = splits_for(can, op, pass);
  Launch launch(shader_for(pass, memory.spec.rounded), pass.threads, pairs * splits,
                pass.team_keys > 0 ? can.units->subgroup : 0);
  if (pass.team_keys > 0) set_units(launch, *can.units).set({{"KEYS", pass.team_keys}});
  launch.reads("k", memory.keys[op.layer]).reads("v", memory.values[op.layer]);
  if (memory.spec.rounded) {
    launch.reads("key_peaks", memory.key_peaks[op.layer]);
    launch.reads("value_peaks", memory.value_peaks[op.layer]);
  }
  launch.reads("q", op.q).reads("slots", op.slots).writes("result", op.out);
  launch.workspace("arrivals", Binding::Kind::counters, splits > 1 ? pairs * sizeof(uint32_t) : 0);
  launch.workspace("shares", Binding::Kind::partials,
                   splits > 1 ? pairs * splits * share_bytes : 0);
  launch.set({{"ROWS", pass.rows}, {"SPLITS", splits}, {"heads", heads}});
  const int64_t span = ceil_div(ceil_div(frames, pass.step), splits) * pass.step;
  return {launch.set({{"row_count", op.q.rows()}, {"frames", frames}, {"span", span}})};
}

// There is no folded form, so a peak always serves one head's frame.
Launches plan(const Capabilities& /*can*/, const Recode& op, const std::string& /*variant*/) {
  const auto& shape = op.values.shape;
  Launch launch(Shader::recode, row_threads, ceil_div(op.values.elements(), 8 * row_threads));
  launch.bind("values", op.values, !op.storing).reads("slots", op.slots);
  launch.bind("levels", op.levels, op.storing).bind("peaks", op.peaks, op.storing);
  return {launch.set(
      {{"STORING", op.storing}, {"clips", shape[0]}, {"heads", shape[1]}, {"frames", shape[2]}})};
}

}  // namespace harken::kernels::vulkan
