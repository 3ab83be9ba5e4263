// The variants of the matrix product, and the choice among them.
#include <algorithm>
#include <array>
#include <string_view>

#include "opencl/panels.h"
#include "opencl/plan.h"

namespace harken::kernels::opencl {
namespace {

HARKEN_OPENCL_SOURCE(matmul_nibbles);
HARKEN_OPENCL_SOURCE(matmul_rows);
HARKEN_OPENCL_SOURCE(matmul_tiled);

// The parameters of cl/matmul_tiled.cl: a group owns m by n outputs and takes k inputs at a time,
// and a work-item owns block_m by block_n of those outputs.
struct Tiling {
  std::string_view name;
  int m, n, k;
  int block_m, block_n;
  int buffers;
  bool streamed = false;
  bool half = false;

  [[nodiscard]] int group_size() const { return (m / block_m) * (n / block_n); }
  [[nodiscard]] size_t local_bytes() const {
    return (half ? 2 : 4) * static_cast<size_t>(buffers * k * (m + 4 + (streamed ? 0 : n + 4)));
  }
};

// Tuned on an H100. The small one fits every device that we open.
constexpr Tiling large{"tiled", 128, 128, 8, 8, 8, 2};
constexpr Tiling small{"tiled_small", 64, 64, 16, 8, 4, 2};
constexpr std::array tilings{
    large,
    small,
    Tiling{"tiled_single", 64, 128, 16, 8, 8, 1},
    Tiling{.name = "tiled_streamed",
           .m = 64,
           .n = 128,
           .k = 16,
           .block_m = 16,
           .block_n = 4,
           .buffers = 2,
           .streamed = true},
    Tiling{.name = "tiled_f16",
           .m = 64,
           .n = 128,
           .k = 16,
           .block_m = 8,
           .block_n = 8,
           .buffers = 2,
           .half = true},
};

constexpr std::string_view rows_variant = "rows";
constexpr std::string_view nibbles_variant = "nibbles";
constexpr int rows_per_pass = 8;
constexpr int64_t most_rows = 256;  // Past this, passes over b never beat tiles.

int64_t tiles_of(const Tensor& out, int64_t m, int64_t n) {
  return out.shape[0] * out.shape[1] * ceil_div(out.rows(), m) * ceil_div(out.columns(), n);
}

bool fits(const Hardware& hardware, const Tiling& tiling) {
  return tiling.group_size() <= hardware.group_size && tiling.local_bytes() <= hardware.local_bytes;
}

std::string_view default_variant(const Hardware& hardware, const Tensor& out) {
  const int64_t units = hardware.compute_units;
  const bool few_tiles = tiles_of(out, small.m, small.n) * 2 < units;
  if (out.rows() <= 2 * rows_per_pass || (out.rows() <= most_rows && few_tiles))
    return rows_variant;
  // Integrated GPUs have too few registers for the large block.
  const bool large_pays = hardware.planned_as == DeviceKind::discrete_gpu &&
                          fits(hardware, large) && out.rows() > small.m &&
                          tiles_of(out, large.m, large.n) * 4 >= units * 3;
  return large_pays ? large.name : small.name;
}

// Both factors are presented as rows of K.
Operand factor(const Tensor& rows, bool tiled) {
  Operand operand(rows);
  if (tiled && operand.memory != nullptr && has_quads(transposed(rows))) {
    operand.view.layout = Layout::quads_of_rows;
  }
  return operand;
}

// A weight from memory costs about as much as 16 products.
bool is_large(const Hardware& hardware, const Matmul& matmul) {
  const int64_t weights = matmul.out.columns() * matmul.a.columns();
  const int64_t products = matmul.out.elements() * matmul.a.columns();
  return worth_specialising(hardware, std::max(weights, products / 16));
}

Launches with_arguments(Launch launch, const Matmul& matmul, bool tiled) {
  return {launch.tensor("a", factor(matmul.a, tiled))
              .tensor("b", matmul.weights ? operand_of(*matmul.weights)
                                          : factor(transposed(matmul.b), tiled))
              .tensor("bias", matmul.bias)
              .tensor("add", matmul.add)
              .tensor("out", matmul.out)
              .integers({{"activation", static_cast<int>(matmul.activation)}})};
}

Launches plan_tiled(const Hardware& hardware, const Tiling& tiling, const Matmul& matmul) {
  const bool specialised = is_large(hardware, matmul);
  return with_arguments(Launch(matmul_tiled_source, tiles_of(matmul.out, tiling.m, tiling.n),
                               tiling.group_size(), specialised)
                            .rolled(!specialised)
                            .define("TILE_M", tiling.m)
                            .define("TILE_N", tiling.n)
                            .define("TILE_K", tiling.k)
                            .define("BLOCK_M", tiling.block_m)
                            .define("BLOCK_N", tiling.block_n)
                            .define("BUFFERS", tiling.buffers)
                            .define("STREAMED", tiling.streamed)
                            .define("HALF", tiling.half),
                        matmul, true);
}

// The parameters of cl/matmul_rows.cl and cl/matmul_nibbles.cl.
struct Banding {
  int group_size, lanes, outputs;
};

// Narrow bands spread a small matrix over the device; wide ones read `a` less often. Tuned on an
// H100.
Banding banding_for(const Hardware& hardware, const Tensor& out, int rows) {
  const int64_t bands_per_unit = tiles_of(out, rows, 32) / hardware.compute_units;
  if (bands_per_unit >= 8) return {64, 8, 4};
  if (bands_per_unit >= 4) return {128, 8, 4};
  return {usual_group(hardware), bands_per_unit >= 1 ? 8 : 4, 1};
}

Launches plan_rows(const Hardware& hardware, const Matmul& matmul) {
  const bool specialised = is_large(hardware, matmul);
  const int64_t m = matmul.out.rows();
  const int rows = specialised ? static_cast<int>(ceil_div(m, ceil_div(m, rows_per_pass))) : 4;
  const bool whole_chunks = specialised && matmul.a.columns() % 32 == 0;
  const Banding band = specialised ? banding_for(hardware, matmul.out, rows) : Banding{128, 8, 2};
  return with_arguments(
      Launch(matmul_rows_source, tiles_of(matmul.out, rows, band.lanes * band.outputs),
             band.group_size, specialised)
          .rolled(!specialised)
          .define("ROWS", rows)
          .define("LANES", band.lanes)
          .define("OUTPUTS", band.outputs)
          .define("WHOLE_CHUNKS", whole_chunks),
      matmul, false);
}

bool can_run_nibbles(const Hardware& hardware, const Matmul& matmul) {
  const auto columns = static_cast<size_t>(matmul.a.columns());
  const size_t local_bytes = (columns / 32 * 144) + 1024;
  return matmul.weights && matmul.weights->format().format == WeightFormat::int4 &&
         matmul.out.elements() == matmul.out.columns() && columns > 0 && columns % 32 == 0 &&
         hardware.has_subnormals && local_bytes <= hardware.local_bytes;
}

Launches plan_nibbles(const Hardware& hardware, const Matmul& matmul) {
  const bool specialised = is_large(hardware, matmul);
  constexpr Banding band{128, 16, 2};
  return with_arguments(
      Launch(matmul_nibbles_source, tiles_of(matmul.out, 1, band.lanes * band.outputs),
             band.group_size, specialised)
          .rolled(!specialised)
          .define("CHUNKS", static_cast<int>(matmul.a.columns() / 32))
          .define("LANES", band.lanes)
          .define("OUTPUTS", band.outputs),
      matmul, false);
}

}  // namespace

std::vector<Variant> matmul_variants(const Hardware& hardware, bool half, const Matmul& matmul) {
  std::vector<Variant> variants;
  if (matmul.out.rows() <= most_rows) variants.push_back({std::string(rows_variant)});
  for (const Tiling& tiling : tilings) {
    if (!fits(hardware, tiling) || (tiling.streamed && !matmul.weights) || (tiling.half && !half)) {
      continue;
    }
    variants.push_back({std::string(tiling.name), tiling.half ? Precision::f16 : Precision::f32});
  }
  const auto best =
      std::ranges::find(variants, default_variant(hardware, matmul.out), &Variant::name);
  std::rotate(variants.begin(), best, best + 1);
  if (can_run_nibbles(hardware, matmul)) {
    // Other devices may be slow with subnormals, and narrow bands stage the row too often.
    const bool pays = hardware.planned_as == DeviceKind::discrete_gpu &&
                      tiles_of(matmul.out, 1, 32) >= 4 * int64_t{hardware.compute_units};
    variants.insert(pays ? variants.begin() : variants.end(), {std::string(nibbles_variant)});
  }
  return variants;
}

Launches plan(const Hardware& hardware, const Matmul& matmul, const std::string& variant) {
  if (variant == nibbles_variant) return plan_nibbles(hardware, matmul);
  const auto tiling = std::ranges::find(tilings, variant, &Tiling::name);
  return tiling == tilings.end() ? plan_rows(hardware, matmul)
                                 : plan_tiled(hardware, *tiling, matmul);
}

}  // namespace harken::kernels::opencl
