// Chooses and launches the kernels of the encoder's attention.
#include <fmt/core.h>

#include <algorithm>

#include "vulkan/kernels.h"

namespace harken::kernels::vulkan {
namespace {

// One shape of attention_tiled.comp or attention_coopmat.comp.
struct Tiling {
  Shader shader;
  uint32_t threads;
  uint32_t rows;  // For each team of eight threads, or each subgroup.
  uint32_t keys;
  uint32_t queries;
  uint32_t shared_bytes;

  [[nodiscard]] bool on_units() const { return shader != Shader::attention_tiled; }
  [[nodiscard]] std::string name() const {
    return fmt::format("{}{}_{}x{}_t{}", on_units() ? "coopmat" : "tiled",
                       shader == Shader::attention_coopmat2 ? "2" : "", queries, keys, threads);
  }
};

Tiling tiled(uint32_t threads, uint32_t rows, uint32_t keys) {
  const uint32_t queries = threads / 8 * rows;
  const uint32_t quads = ((queries + keys) * 17) + (queries * ((keys / 4) + 3));
  return {Shader::attention_tiled, threads, rows, keys, queries, quads * 16};
}

void add_coopmat(std::vector<Tiling>& all, const MatrixUnits& unit, uint32_t subgroups,
                 uint32_t rows, uint32_t keys) {
  rows = std::max(std::min(rows, unit.subgroup), unit.m);
  const uint32_t threads = subgroups * unit.subgroup;
  const uint32_t queries = subgroups * rows;
  const Tiling tiling{Shader::attention_coopmat,
                      threads,
                      rows,
                      keys,
                      queries,
                      ((2 * keys * 9) + (queries * ((keys / 4) + 1))) * 16};
  // Every lane needs whole octets of one row's scores, and of the keys to load.
  const bool divides = rows <= unit.subgroup && keys * rows % (8 * unit.subgroup) == 0 &&
                       keys * 8 % threads == 0 && keys >= std::max(unit.n, unit.k);
  const auto same = [&](const Tiling& other) { return other.name() == tiling.name(); };
  if (divides && std::ranges::none_of(all, same)) all.push_back(tiling);
}

void add_coopmat2(std::vector<Tiling>& all, const MatrixUnits& unit, uint32_t subgroups,
                  uint32_t rows, uint32_t keys) {
  const uint32_t threads = subgroups * unit.subgroup;
  if (!unit.reductions || unit.n != unit.k || std::max(unit.m, unit.n) > 16 ||
      keys * 8 % threads != 0)
    return;
  all.push_back({Shader::attention_coopmat2, threads, rows, keys, subgroups * rows,
                 ((2 * keys) + (subgroups * rows)) * 9 * 16});
}

// In order of preference, as measured on an H100.
std::vector<Tiling> tilings(const Capabilities& can, const Attention& op) {
  std::vector<Tiling> all;
  if (can.units && op.q.type == DType::f16) {
    if (can.nvidia) {
      add_coopmat2(all, *can.units, 4, 32, 64);
      add_coopmat(all, *can.units, 4, 32, 32);
    }
    add_coopmat2(all, *can.units, 4, 16, 32);
    add_coopmat(all, *can.units, 4, 16, 32);
  }
  if (can.nvidia) all.push_back(tiled(128, 4, 32));
  all.push_back(tiled(64, 4, 32));
  all.push_back(tiled(64, 2, 32));
  std::erase_if(all, [&](const Tiling& tiling) {
    return tiling.threads > can.threads || tiling.shared_bytes > can.shared_bytes;
  });
  return all;
}

}  // namespace

std::vector<Variant> variants(const Capabilities& can, const Attention& op) {
  std::vector<Variant> all;
  for (const Tiling& tiling : tilings(can, op)) {
    all.push_back({tiling.name(), tiling.on_units() ? Precision::f16 : Precision::f32});
  }
  return all;
}

Launches plan(const Capabilities& can, const Attention& op, const std::string& variant) {
  const std::vector<Tiling> all = tilings(can, op);
  const Tiling& tiling = *std::ranges::find(all, variant, &Tiling::name);
  const int64_t heads = op.q.columns() / head_width;
  Launch launch(tiling.shader, tiling.threads,
                op.q.shape[1] * heads * ceil_div(op.q.rows(), tiling.queries),
                tiling.on_units() ? can.units->subgroup : 0);
  launch.reads("q", op.q).reads("k", op.k).reads("v", op.v).writes("result", op.out);
  if (tiling.on_units()) set_units(launch, *can.units);
  launch.set({{"ROWS", tiling.rows}, {"KEYS", tiling.keys}});
  return {launch.set({{"heads", heads}, {"query_count", op.q.rows()}, {"key_count", op.k.rows()}})};
}

}  // namespace harken::kernels::vulkan
