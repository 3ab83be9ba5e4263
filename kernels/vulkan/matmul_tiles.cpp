#include "vulkan/matmul_tiles.h"

#include <fmt/core.h>

#include <algorithm>

#include "vulkan/panels.h"
#include "vulkan/rounded.h"

namespace harken::kernels::vulkan {
namespace {

// The fields of these shapes are the constants of their shaders. A work-group owns m by n outputs,
// and takes k inputs at a time into one or two buffers in shared memory.

// Teams take panels in turn, and a thread serves `outputs` rows of the weights.
struct Streamed {
  uint32_t threads, teams, outputs;
};

// A thread owns quads_m by quads_n blocks of four by four outputs.
struct Tiled {
  uint32_t m, n, k, quads_m, quads_n, buffers;
};

// A thread owns `rows` rows of `quads` quads of outputs.
struct Dotted {
  uint32_t m, n, rows, quads, buffers;
};

// The subgroups form a grid: down the rows, across the columns, and deep along the inputs.
struct Cooperative {
  uint32_t m, n, k, down, across, deep, buffers;
};

// Within a family, larger tiles come first. The shapes were chosen on an H100, but for those that
// serve GPUs with fewer registers or less shared memory.
constexpr Streamed streamed_shapes[]{{160, 5, 4}, {128, 4, 4}, {320, 10, 2}, {128, 4, 2}};
constexpr Tiled tiled_shapes[]{
    {128, 128, 32, 2, 2, 1}, {64, 64, 16, 1, 2, 1}, {32, 32, 16, 1, 1, 2}};
constexpr Dotted dotted_shapes[]{{128, 64, 8, 2, 1}, {64, 64, 8, 1, 2}, {32, 32, 4, 1, 1}};
constexpr Cooperative cooperative_shapes[]{{128, 128, 64, 2, 2, 1, 1}, {128, 128, 32, 2, 4, 1, 2},
                                           {64, 64, 128, 2, 2, 2, 1},  {64, 64, 32, 2, 4, 1, 2},
                                           {32, 32, 256, 1, 1, 8, 1},  {16, 32, 256, 1, 1, 8, 1},
                                           {16, 16, 512, 1, 1, 8, 1}};

// Here k counts pairs of bytes. These were chosen on an H200.
constexpr Cooperative level_shapes[]{
    {128, 128, 64, 2, 2, 1, 1}, {128, 64, 64, 2, 2, 1, 1}, {64, 64, 32, 2, 2, 1, 1}};

constexpr uint32_t rounded_line_bytes = 80;  // For a row of a panel, with its scales.

// A piece is the widest load: 16 bytes, or one octet where that is longer.
uint32_t pieces_in_panel(const Matmul& op) {
  return op.weights ? std::min(traits_of(op.weights->format().format).bits / 2, 8) : 8;
}

Tile tile_of(const Streamed& shape, const Matmul& op, const Capabilities& can, bool dots) {
  const uint32_t pieces = pieces_in_panel(op);
  const uint32_t band = shape.threads / shape.teams / pieces * shape.outputs;
  // As many loads in flight as registers allow, in rounds of equal length.
  const int64_t most_depth = std::min(10 / shape.outputs, 5U);
  const int64_t panels = std::max<int64_t>(ceil_div(op.a.columns(), panel_width * shape.teams), 1);
  const auto depth = static_cast<uint32_t>(ceil_div(panels, ceil_div(panels, most_depth)));
  const auto step = static_cast<uint32_t>(depth * shape.teams * panel_width);
  // Any more would not fit in shared memory.
  const int64_t columns = std::min<int64_t>(op.a.columns(), can.shared_bytes);
  const auto octets = static_cast<uint32_t>(dots ? ceil_div(columns, step) * step / 8 : 0);
  // Code for more rows outgrows an H100's instruction cache, which costs more than a second pass
  // over weights that are still in its data cache.
  uint32_t most_rows = can.nvidia ? 3 : 5;
  if (octets > 0) most_rows = std::clamp(can.shared_bytes / 4 * 3 / (octets * 16), 1U, 5U);
  const int64_t passes = ceil_div(op.out.rows(), most_rows);
  const auto rows = static_cast<uint32_t>(ceil_div(op.out.rows(), passes));
  return {.name = fmt::format("streamed{}_{}x{}_t{}", dots ? "_dots" : "", shape.teams,
                              shape.outputs, shape.threads),
          .shader = dots ? Shader::matmul_streamed_dots : Shader::matmul_streamed,
          .threads = shape.threads,
          .rows = rows,
          .columns = band,
          .shared_bytes = rows * ((band * ((shape.teams * pieces) + 5) * 4) + (octets * 16)),
          .rounded_bytes = rows * octets * 16,
          .step = step,
          .favours_nvidia = shape.threads % 64 != 0,
          .constants = {{"ROWS", rows},
                        {"TEAMS", shape.teams},
                        {"OUTPUTS", shape.outputs},
                        {"DEPTH", depth},
                        {"ROUNDED_OCTETS", octets},
                        {"NORM_QUADS", 0}}};
}

Tile tile_of(const Tiled& shape) {
  const uint32_t threads = shape.m * shape.n / (16 * shape.quads_m * shape.quads_n);
  return {.name = fmt::format("tiled_{}x{}x{}_t{}{}", shape.m, shape.n, shape.k, threads,
                              shape.buffers == 2 ? "_double" : ""),
          .shader = Shader::matmul_tiled,
          .threads = threads,
          .rows = shape.m,
          .columns = shape.n,
          .shared_bytes = shape.buffers * (((shape.m + shape.n) * shape.k * 4) + 128),
          .step = shape.k,
          .favours_nvidia = shape.quads_m * shape.quads_n > 2,
          .constants = {{"TILE_M", shape.m},
                        {"TILE_N", shape.n},
                        {"TILE_K", shape.k},
                        {"QUADS_M", shape.quads_m},
                        {"QUADS_N", shape.quads_n},
                        {"BUFFERS", shape.buffers}}};
}

Tile tile_of(const Dotted& shape) {
  const uint32_t threads = shape.m * shape.n / (4 * shape.rows * shape.quads);
  return {.name = fmt::format("dots_{}x{}_{}x{}_t{}{}", shape.m, shape.n, shape.rows, shape.quads,
                              threads, shape.buffers == 2 ? "_double" : ""),
          .shader = Shader::matmul_dots,
          .threads = threads,
          .rows = shape.m,
          .columns = shape.n,
          .shared_bytes = shape.buffers * (shape.m + shape.n) * rounded_line_bytes,
          .step = panel_width,
          .favours_nvidia = shape.rows * shape.quads > 8,
          .constants = {{"TILE_M", shape.m},
                        {"TILE_N", shape.n},
                        {"ROWS", shape.rows},
                        {"QUADS", shape.quads},
                        {"BUFFERS", shape.buffers}}};
}

Tile tile_of(const Cooperative& shape, const MatrixUnits& unit, bool levels) {
  const uint32_t spread = levels && unit.k < 16 ? 2 : 1;
  const uint32_t subgroups = shape.down * shape.across * shape.deep;
  const uint32_t units = shape.m * shape.n / (shape.down * shape.across * unit.m * unit.n);
  const uint32_t stages = shape.buffers * (shape.m + shape.n) * ((shape.k / 8 * spread) + 1);
  const uint32_t strips = shape.deep * shape.down * unit.m * ((shape.n / 4) + 1);
  return {.name = fmt::format("{}_{}x{}x{}_s{}{}", levels ? "levels" : "coopmat", shape.m, shape.n,
                              shape.k, subgroups, shape.buffers == 2 ? "_double" : ""),
          .shader = levels ? Shader::matmul_levels : Shader::matmul_coopmat,
          .threads = subgroups * unit.subgroup,
          .rows = shape.m,
          .columns = shape.n,
          .shared_bytes = std::max(stages, strips) * 16,
          .step = shape.k,
          .favours_nvidia = units > 8,
          .constants = {{"UNIT_M", unit.m},
                        {"UNIT_N", unit.n},
                        {"UNIT_K", unit.k},
                        {"TILE_M", shape.m},
                        {"TILE_N", shape.n},
                        {"TILE_K", shape.k},
                        {"DOWN", shape.down},
                        {"ACROSS", shape.across},
                        {"DEEP", shape.deep},
                        {"BUFFERS", shape.buffers}}};
}

// Whether the subgroups get whole units, and the threads equal numbers of whole rows to load and
// to store.
bool divides(const Cooperative& shape, const MatrixUnits& unit) {
  const uint32_t threads = shape.down * shape.across * shape.deep * unit.subgroup;
  const uint32_t octets = shape.k / 8;
  return shape.m % (shape.down * unit.m) == 0 && shape.n % (shape.across * unit.n) == 0 &&
         shape.k % (shape.deep * unit.k) == 0 && threads % octets == 0 &&
         threads % (shape.n / 4) == 0 && std::min(shape.m, shape.n) * octets % threads == 0;
}

// Matrix units round to f16, which those who chose f32 weights do not want.
bool suits_units(const Matmul& op) {
  return op.weights ? op.weights->format().format != WeightFormat::f32 : op.b.type == DType::f16;
}

bool suits_dots(const Matmul& op) {
  return op.weights && traits_of(op.weights->format().format).quantised;
}

// The first tile of a family that gives most cores a work-group, or else the one that gives most.
const Tile* largest_that_fills(const Capabilities& can, const Matmul& op,
                               const std::vector<Tile>& tiles, Shader family) {
  const Tile* best = nullptr;
  for (const Tile& tile : tiles) {
    if (tile.shader != family || (tile.favours_nvidia && !can.nvidia)) continue;
    const bool mostly_used = op.out.rows() * 2 > tile.rows || tile.rows <= 16;
    // Streamed bands hide each other's waits, so they are best many and narrow.
    const bool streamed = tile.streams();
    const bool plenty =
        family == Shader::matmul_streamed_dots && tile.groups(op) >= 4 * int64_t{can.cores};
    if (streamed && tile.columns > (plenty ? 64 : 32)) continue;
    const int64_t enough = streamed ? can.cores * 3 / 2 : can.cores * 3 / 5;
    // The rows that pad tall tiles keep no core usefully busy.
    const int64_t padded = tile.rows > 32 ? round_up(op.out.rows(), tile.rows) : op.out.rows();
    if (mostly_used && tile.groups(op) * op.out.rows() >= enough * padded) return &tile;
    if (best == nullptr || tile.groups(op) > best->groups(op)) best = &tile;
  }
  return best;
}

const Tile* default_tile(const Capabilities& can, const Matmul& op,
                         const std::vector<Tile>& tiles) {
  if (is_rounded(op)) return largest_that_fills(can, op, tiles, Shader::matmul_levels);
  const Tile* on_units = largest_that_fills(can, op, tiles, Shader::matmul_coopmat);
  const bool few = op.out.rows() <= (on_units != nullptr ? 4 : 96);
  if (!few && on_units != nullptr) return on_units;
  const Tile* dots =
      largest_that_fills(can, op, tiles, few ? Shader::matmul_streamed_dots : Shader::matmul_dots);
  if (dots != nullptr && can.dots == Dots::fast) return dots;
  return largest_that_fills(can, op, tiles, few ? Shader::matmul_streamed : Shader::matmul_tiled);
}

}  // namespace

Precision Tile::precision() const {
  if (shader == Shader::matmul_dots || shader == Shader::matmul_streamed_dots ||
      shader == Shader::matmul_levels)
    return Precision::int8;
  return on_units() ? Precision::f16 : Precision::f32;
}

size_t rounded_bytes(const Tensor& a) {
  return a.shape[0] * a.shape[1] * a.rows() * ceil_div(a.columns(), panel_width) *
         rounded_line_bytes;
}

int64_t Tile::groups(const Matmul& op) const {
  return op.out.shape[0] * op.out.shape[1] * ceil_div(op.out.rows(), rows) *
         ceil_div(op.out.columns(), columns);
}

std::vector<Tile> tiles_for(const Capabilities& can, const Matmul& op) {
  std::vector<Tile> tiles;
  const auto offer = [&](Tile tile) {
    if (tile.threads > can.threads || tile.shared_bytes > can.shared_bytes) return;
    tiles.push_back(std::move(tile));
  };
  const auto offer_streamed = [&](const Streamed& shape, bool dots) {
    // Partial sums meet in whole quads, and one thread stores each quad of results.
    if (shape.teams * pieces_in_panel(op) % 4 != 0) return;
    Tile tile = tile_of(shape, op, can, dots);
    if (tile.rows * tile.columns <= 4 * tile.threads) offer(std::move(tile));
  };
  for (const Streamed& shape : streamed_shapes) offer_streamed(shape, false);
  if (can.dots != Dots::none && suits_dots(op)) {
    for (const Streamed& shape : streamed_shapes) offer_streamed(shape, true);
    // The rounded rows must fit a buffer; padding makes short ones larger than they were.
    if (rounded_bytes(op.a) <= std::max<size_t>(op.a.buffer->bytes() / 4 * 3, 64 << 20)) {
      for (const Dotted& shape : dotted_shapes) offer(tile_of(shape));
    }
  }
  for (const Tiled& shape : tiled_shapes) offer(tile_of(shape));
  if (can.units && suits_units(op)) {
    for (const Cooperative& shape : cooperative_shapes) {
      if (divides(shape, *can.units)) offer(tile_of(shape, *can.units, false));
    }
  }
  if (can.units && is_rounded(op)) {
    tiles.clear();  // No other kernel reads such weights.
    const auto [m, n, k] = can.units->bytes;
    const MatrixUnits unit{.m = m, .n = n, .k = k, .subgroup = can.units->subgroup};
    for (const Cooperative& shape : level_shapes) {
      if (divides(shape, unit)) offer(tile_of(shape, unit, true));
    }
    tiles.at(tiles.size() - 1).favours_nvidia = false;  // Any device may fall back on the smallest.
  }
  const auto chosen = tiles.begin() + (default_tile(can, op, tiles) - tiles.data());
  std::rotate(tiles.begin(), chosen, chosen + 1);
  return tiles;
}

}  // namespace harken::kernels::vulkan
