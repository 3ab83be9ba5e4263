// Chooses and launches the kernel for attention with relative positions.
#include <algorithm>

#include "vulkan/kernels.h"

namespace harken::kernels::vulkan {
namespace {

constexpr const char* on_units = "coopmat";
constexpr uint32_t subgroups = 4, keys = 32, part_columns = 32;

struct Tiling {
  uint32_t threads, rows;
};

// Of relative_coopmat.comp, if it can run.
std::optional<Tiling> tiling_for(const Capabilities& can, const RelativeAttention& op) {
  if (!can.units || op.qkv.type != DType::f16 || op.positions.type != DType::f16) return {};
  const MatrixUnits& unit = *can.units;
  const uint32_t rows = std::max(std::min(16U, unit.subgroup), unit.m);
  const Tiling tiling{subgroups * unit.subgroup, rows};
  const int64_t octets = op.head() / 8, queries = int64_t{subgroups} * rows;
  const int64_t desks = std::max(queries * ((keys + rows) / 4 + 1), keys * (octets + 1));
  const int64_t shared_bytes = 16 * (((queries + (int64_t{2} * keys)) * (octets + 1)) + desks);
  // Every lane needs whole octets of one row's scores, and of the keys to load.
  const bool divides = rows <= unit.subgroup && keys * rows % (8 * unit.subgroup) == 0 &&
                       keys * octets % tiling.threads == 0 && op.head() % part_columns == 0 &&
                       unit.k <= keys && rows % unit.n == 0 && queries % keys == 0;
  const bool fits = tiling.threads <= can.threads && shared_bytes <= can.shared_bytes;
  return divides && fits ? std::optional(tiling) : std::nullopt;
}

}  // namespace

std::vector<Variant> variants(const Capabilities& can, const RelativeAttention& op) {
  if (!tiling_for(can, op)) return {{"plain"}};
  return {{on_units, Precision::f16}, {"plain"}};
}

Launches plan(const Capabilities& can, const RelativeAttention& op, const std::string& variant) {
  const std::optional<Tiling> tiling = tiling_for(can, op);
  if (variant != on_units || !tiling || !can.units)
    return plan<RelativeAttention>(can, op, variant);
  const MatrixUnits& unit = *can.units;
  Launch launch(Shader::relative_coopmat, tiling->threads,
                op.heads * ceil_div(op.out.rows(), int64_t{subgroups} * tiling->rows),
                unit.subgroup);
  launch.reads("qkv", op.qkv).reads("positions", op.positions).reads("biases", op.biases);
  launch.reads("bounds", op.bounds).writes("result", op.out);
  set_units(launch, unit);
  return {launch.set({{"ROWS", tiling->rows},
                      {"KEYS", keys},
                      {"HEAD", op.head()},
                      {"total_rows", op.out.rows()},
                      {"width", op.out.columns()},
                      {"reach", op.reach()}})};
}

}  // namespace harken::kernels::vulkan
