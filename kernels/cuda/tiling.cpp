#include "cuda/tiling.h"

#include <algorithm>
#include <array>

namespace harken::kernels::cuda {
namespace {

// Hopper's threads are one or two warpgroups of 128 that multiply, and a warp or a warpgroup that
// loads.
constexpr std::array tiles{
    Tile{"wgmma_128x192", 128, 192, 384, true, 1, true},
    Tile{"wgmma_128x160", 128, 160, 384, true, 1, true},
    Tile{"wgmma_128x128", 128, 128, 384, true, 1, true},

    Tile{"wgmma_128x64", 128, 64, 288, true, 2},
    Tile{"wgmma_64x128", 64, 128, 160, true, 2},
    Tile{"wgmma_64x64", 64, 64, 160, true, 3, true},
    Tile{"wgmma_64x32", 64, 32, 160, true, 3},
    Tile{"mma_128x128", 128, 128, 128, false, 2, true},
    Tile{"mma_64x64", 64, 64, 128, false, 4, true},
};

constexpr int max_splits = 10;
constexpr int row_bytes = tile_depth * 2;

// Rates for one multiprocessor and one cycle, fitted on an H100. The L2 cache serves one faster
// than it serves them all at once.
constexpr double wgmma_products = 2048, mma_products = 1000;
constexpr double fetched_alone = 60, fetched_together = 37, stored_bytes = 16;

double estimate(const Features& features, const ProductShape& shape, const Tiling& tiling) {
  const Tile& tile = tiling.tile;
  const int64_t count = round_up(ceil_div(shape.rows, tile.rows), tiling.cluster) *
                        ceil_div(shape.columns, tile.columns) * shape.batches * tiling.splits;
  const auto waves = static_cast<double>(ceil_div(count, features.processors));
  const double share = static_cast<double>(count) / features.processors;
  const auto steps = static_cast<double>(ceil_div(shape.depth / tiling.splits, tile_depth));
  const double rows = std::min(tile.rows, shape.rows);
  const double arithmetic =
      tile.rows * tile.columns * tile_depth / (tile.hopper ? wgmma_products : mma_products);
  const double fetched = (rows + (1.0 * tile.columns / tiling.cluster)) * row_bytes;
  const double products = steps * std::max({waves * arithmetic, waves * fetched / fetched_alone,
                                            share * fetched / fetched_together});
  const double stored = rows * tile.columns * 2 / stored_bytes;
  // Splits are stored as f32, and read again.
  const double ending = tiling.splits > 1
                            ? (stored * waves * 2) + (stored * share * 2) + (50.0 * tiling.splits)
                            : stored;
  return products + ending;
}

Tiling arranged(const Features& features, const ProductShape& shape, const Tile& tile, int splits,
                bool rounded) {
  Tiling tiling{.tile = tile, .splits = splits};
  const int stage_bytes = (tile.rows + tile.columns) * row_bytes;
  if (tile.hopper) {
    // Alignment, barriers, and each multiplying warp's room.
    const int terms_bytes = rounded ? tile.rows / 16 * tile.columns * 8 : 0;
    const int spare_bytes = 1024 + 512 + (tile.has_outboxes() ? 8 * outbox_bytes : terms_bytes);
    // A ring takes all the shared memory, unless two blocks have to share a multiprocessor.
    const int64_t count = ceil_div(shape.rows, tile.rows) * ceil_div(shape.columns, tile.columns) *
                          shape.batches * splits;
    const bool alone = tile.resident == 1 || count <= features.processors;
    const int budget = alone ? features.shared_bytes : (features.shared_bytes / 2) - 1024;
    const int64_t steps = ceil_div(shape.depth / splits, tile_depth);
    tiling.stages =
        std::min<int64_t>({(budget - spare_bytes) / stage_bytes, 15, std::max<int64_t>(steps, 4)});
    tiling.shared_bytes = (tiling.stages * stage_bytes) + spare_bytes;
    // Pairs of blocks round the rows up, which must not cost a second wave.
    const int64_t row_tiles = ceil_div(shape.rows, tile.rows);
    const bool spills = count <= features.processors &&
                        count / row_tiles * round_up(row_tiles, 2) > features.processors;
    tiling.cluster =
        tile.resident == 1 && row_tiles > 1 && features.processors > 1 && !spills ? 2 : 1;
  } else {
    tiling.stages = std::min(tile.rows == 64 ? 4 : 3, features.shared_bytes / stage_bytes);
    tiling.shared_bytes = tiling.stages * stage_bytes;
  }
  tiling.cycles = estimate(features, shape, tiling);
  return tiling;
}

}  // namespace

std::vector<Tiling> tilings(const Features& features, const ProductShape& shape, bool may_split,
                            bool rounded) {
  std::vector<Tiling> all;
  for (const Tile& tile : tiles) {
    if ((tile.hopper && !features.hopper) || (rounded && !tile.rounds)) continue;
    Tiling best = arranged(features, shape, tile, 1, rounded);
    for (int splits = 2; splits <= max_splits && may_split && shape.batches == 1; ++splits) {
      if (shape.depth % (splits * tile_depth) != 0) continue;
      const Tiling split = arranged(features, shape, tile, splits, rounded);
      if (split.cycles < best.cycles) best = split;
    }
    all.push_back(best);
  }
  std::stable_sort(all.begin(), all.end(), [](const Tiling& a, const Tiling& b) {
    return std::pair(!a.tile.hopper, a.cycles) < std::pair(!b.tile.hopper, b.cycles);
  });
  return all;
}

}  // namespace harken::kernels::cuda
