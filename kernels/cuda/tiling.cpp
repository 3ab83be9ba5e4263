#include "cuda/tiling.h"

#include <algorithm>
#include <array>

#include "cuda/knob.h"

namespace harken::kernels::cuda {
namespace {

constexpr std::array tiles{
    Tile{"wgmma_128x192", 128, 192, 384, true, true},
    Tile{"wgmma_128x160", 128, 160, 384, true, true},
    Tile{"wgmma_128x128", 128, 128, 384, true, true},
    Tile{"wgmma_128x256", 128, 256, 384, true, true},
    Tile{"wgmma_128x64", 128, 64, 288, true, false},
    Tile{"wgmma_64x128", 64, 128, 160, true, false},
    Tile{"wgmma_64x64", 64, 64, 160, true, false},
    Tile{"wgmma_64x32", 64, 32, 160, true, false},
    Tile{"mma_128x128", 128, 128, 128, false, false},
    Tile{"mma_64x64", 64, 64, 128, false, false},
};

constexpr int max_splits = 10;
constexpr int row_bytes = tile_depth * 2;

// Rates for one multiprocessor and one cycle, fitted on an H100.
constexpr double wgmma_products = 2048, mma_products = 1100, fetched_bytes = 40, stored_bytes = 16;

double estimate(const Features& features, const ProductShape& shape, const Tiling& tiling) {
  const Tile& tile = tiling.tile;
  const int64_t count = round_up(ceil_div(shape.rows, tile.rows), tiling.cluster) *
                        ceil_div(shape.columns, tile.columns) * shape.batches * tiling.splits;
  const auto waves = static_cast<double>(ceil_div(count, features.processors));
  const auto steps = static_cast<double>(ceil_div(shape.depth / tiling.splits, tile_depth));
  const double rows = std::min(tile.rows, shape.rows);
  const double arithmetic =
      tile.rows * tile.columns * tile_depth / (tile.hopper ? wgmma_products : mma_products);
  const double traffic = (rows + (1.0 * tile.columns / tiling.cluster)) * row_bytes / fetched_bytes;
  const double ending = rows * tile.columns * (tiling.splits > 1 ? 6 : 2) / stored_bytes;
  const bool hidden = tile.hopper && tile.columns < 256;
  return (waves * steps * std::max(arithmetic, traffic)) + (ending * (hidden ? 1 : waves)) +
         (100.0 * tiling.splits) + (tile.hopper == features.hopper ? 0 : 1e9);
}

Tiling arranged(const Features& features, const ProductShape& shape, const Tile& tile, int splits) {
  Tiling tiling{.tile = tile, .splits = splits};
  const int stage_bytes = (tile.rows + tile.columns) * row_bytes;
  if (tile.hopper) {
    constexpr int spare_bytes = 1024 + 256;  // Alignment and barriers.
    // Small tiles leave room for the next kernel to start and fetch its weights.
    const int budget = tile.large ? features.shared_bytes : knob("budget", 110) << 10;
    const int64_t steps = ceil_div(shape.depth / splits, tile_depth);
    tiling.stages =
        std::min<int64_t>({(budget - spare_bytes) / stage_bytes, 16, std::max<int64_t>(steps, 4)});
    tiling.shared_bytes = (tiling.stages * stage_bytes) + spare_bytes;
    tiling.cluster =
        tile.large && shape.rows > tile.rows && features.processors > 1 ? knob("cluster", 2) : 1;
  } else {
    tiling.stages = std::min(tile.rows == 64 ? 4 : 3, features.shared_bytes / stage_bytes);
    tiling.shared_bytes = tiling.stages * stage_bytes;
  }
  tiling.cycles = estimate(features, shape, tiling);
  return tiling;
}

}  // namespace

std::vector<Tiling> tilings(const Features& features, const ProductShape& shape, bool may_split) {
  std::vector<Tiling> all;
  for (const Tile& tile : tiles) {
    if (tile.hopper && !features.hopper) continue;
    Tiling best = arranged(features, shape, tile, 1);
    for (int splits = 2; splits <= max_splits && may_split && shape.batches == 1; ++splits) {
      if (shape.depth % (splits * tile_depth) != 0) continue;
      const Tiling split = arranged(features, shape, tile, splits);
      if (knob("splits", 0) > 0 ? splits == knob("splits", 0) : split.cycles < best.cycles)
        best = split;
    }
    if (&tile - tiles.data() ==
        knob("tile_" + std::to_string(shape.columns) + "_" + std::to_string(shape.depth), -1))
      best.cycles = 0;
    all.push_back(best);
  }
  std::stable_sort(all.begin(), all.end(),
                   [](const Tiling& a, const Tiling& b) { return a.cycles < b.cycles; });
  return all;
}

}  // namespace harken::kernels::cuda
