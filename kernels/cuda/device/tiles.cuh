// What the tiled tensor-core kernels of both tiers share: the order of tiles, and the way from sums
// in the layout of `mma` to memory.
#pragma once

#include "cuda/device/elements.cuh"

namespace harken::kernels::cuda {

struct TilePlace {
  int outer, inner;  // The batch.
  int row, column;   // In tiles.
};

INLINE TilePlace place_tile(const TiledProductParameters& p, uint32_t index) {
  const uint32_t per_batch = p.row_tiles * p.column_tiles;
  const uint32_t run = p.rows_first ? p.row_tiles : p.column_tiles;
  const int batch = index / per_batch;
  const int fast = index % per_batch % run, slow = index % per_batch / run;
  return {batch / p.shape.inner_batches, batch % p.shape.inner_batches, p.rows_first ? fast : slow,
          p.rows_first ? slow : fast};
}

// Lane t of each four ends with word t of all four.
INLINE void transpose_in_quads(uint32_t (&words)[4]) {
#pragma unroll
  for (int bit = 1; bit <= 2; bit *= 2) {
    const bool upper = lane_index() & bit;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (i & bit) continue;
      const uint32_t got = __shfl_xor_sync(all_lanes, upper ? words[i] : words[i + bit], bit);
      words[i] = upper ? got : words[i];
      words[i + bit] = upper ? words[i + bit] : got;
    }
  }
}

// Stores a lane's upper (0) or lower (1) row of sums as f16, 16 bytes at a time. The whole warp
// calls it; `columns`, a multiple of 8, is how many exist from `row` on.
template <int Tiles>
INLINE void store_halves(__half* row, int columns, const float (&sums)[Tiles][4], int lower) {
#pragma unroll
  for (int tile = 0; tile < Tiles; tile += 4) {
    uint32_t words[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      words[i] = pack_halves(sums[tile + i][2 * lower], sums[tile + i][2 * lower + 1]);
    }
    transpose_in_quads(words);
    const int column = (tile + lane_index() % 4) * 8;
    if (column < columns) {
      *reinterpret_cast<uint4*>(row + column) = {words[0], words[1], words[2], words[3]};
    }
  }
}

// A warp's sums: `Slabs` of 16 rows, `SlabStep` rows apart, by `Tiles` of 8 columns.
template <int Slabs, int Tiles, int SlabStep>
struct WarpSums {
  float values[Slabs][Tiles][4];

  // The scales of a lane's rows, where the operands are rounded.
  struct RowScales {
    float values[Slabs][2];

    RowScales() = default;
    INLINE RowScales(const TiledProductParameters& p, const TilePlace& tile, int row) {
#pragma unroll
      for (int h = 0; h < 2 * Slabs; ++h) {
        const int r = min(row + lane_index() / 4 + h / 2 * SlabStep + h % 2 * 8, p.shape.rows - 1);
        values[h / 2][h % 2] = static_cast<const float*>(
            p.a_scales.data)[offset_of(p.a_scales, tile.outer, tile.inner, r, 0)];
      }
    }
  };

  // Where products of such operands are summed.
  template <Rounding Operands>
  INLINE auto& or_integers(int (&integers)[Slabs][Tiles][4]) {
    if constexpr (Operands == Rounding::int8) {
      return integers;
    } else {
      return values;
    }
  }

  // Takes the sums of rounded operands. `terms(t)` gives the scales of the lane's two columns of
  // tile t, and then their biases.
  template <typename Sum, typename Terms>
  INLINE void take(const Sum (&sums)[Slabs][Tiles][4], const RowScales& rows, const Terms& terms) {
#pragma unroll
    for (int t = 0; t < Tiles; ++t) {
      const float4 term = terms(t);
#pragma unroll
      for (int i = 0; i < Slabs * 4; ++i) {
        const float sum = static_cast<float>(sums[i / 4][t][i % 4]) * rows.values[i / 4][i % 4 / 2];
        values[i / 4][t][i % 4] =
            i % 2 == 0 ? fmaf(sum, term.x, term.z) : fmaf(sum, term.y, term.w);
      }
    }
  }

  // `row` and `column` are those of the warp's first sum. `take` has added the bias already.
  template <bool Taken = false>
  INLINE void finish(const TiledProductParameters& p, const TilePlace& tile, int row, int column) {
    const Ending& ending = p.ending;
    // As `mma` leaves them, a lane has two adjacent columns of each tile, in one row of each half
    // of a slab.
    const int first_row = row + lane_index() / 4;
    const int lane_column = lane_index() % 4 * 2;
    const int columns = p.shape.columns - column;
    const auto offset = [&](const View& view, int half_slab) {
      const int r = first_row + half_slab / 2 * SlabStep + half_slab % 2 * 8;
      return offset_of(view, tile.outer, tile.inner, r, 0) + column;
    };
    const auto width = [&](int half_slab) {
      return first_row + half_slab / 2 * SlabStep + half_slab % 2 * 8 < p.shape.rows ? columns : 0;
    };
    // Calls visit(address, first, second, columns left) for each pair of sums of an f32 view.
    const auto each_pair = [&](const View& view, const auto& visit) {
#pragma unroll
      for (int h = 0; h < 2 * Slabs; ++h) {
        float* start = static_cast<float*>(view.data) + offset(view, h) + lane_column;
        const int left = width(h) - lane_column;
#pragma unroll
        for (int t = 0; t < Tiles; ++t) {
          float* pair = &values[h / 2][t][h % 2 * 2];
          if (t * 8 < left) visit(start + t * 8, pair[0], pair[1], left - t * 8);
        }
      }
    };

    if (!Taken && ending.bias.data != nullptr) {
      const int64_t at = offset_of(ending.bias, tile.outer, tile.inner, 0, 0) + column;
      add_bias(static_cast<const float*>(ending.bias.data) + at + lane_column,
               columns - lane_column);
    }
    if (ending.activation == Activation::gelu) {
#pragma unroll
      for (int i = 0; i < Slabs * Tiles * 4; ++i) {
        float& value = values[i / 4 / Tiles][i / 4 % Tiles][i % 4];
        value = quick_gelu(value);
      }
    } else if (ending.activation != Activation::none) {
#pragma unroll
      for (int i = 0; i < Slabs * Tiles * 4; ++i) {
        float& value = values[i / 4 / Tiles][i / 4 % Tiles][i % 4];
        value = gate(ending.activation, value);
      }
    }
#if __CUDA_ARCH__ >= 900
    if (ending.accumulate) {
      return each_pair(ending.out, [](float* at, float first, float second, int) {
        asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" ::"l"(at), "f"(first), "f"(second));
      });
    }
#endif
    if (ending.add.data != nullptr) {
      each_pair(ending.add, [](const float* at, float& first, float& second, int) {
        const float2 term = *reinterpret_cast<const float2*>(at);
        first += term.x;
        second += term.y;
      });
    }
    if (ending.out.half) {
#pragma unroll
      for (int h = 0; h < 2 * Slabs; ++h) {
        store_halves(static_cast<__half*>(ending.out.data) + offset(ending.out, h), width(h),
                     values[h / 2], h % 2);
      }
    } else if (ending.paired) {
      each_pair(ending.out, [](float* at, float first, float second, int) {
        *reinterpret_cast<float2*>(at) = {first, second};
      });
    } else {
      each_pair(ending.out, [](float* at, float first, float second, int left) {
        at[0] = first;
        if (left > 1) at[1] = second;
      });
    }
  }

  INLINE void add_bias(const float* bias, int columns) {
#pragma unroll
    for (int t = 0; t < Tiles; ++t) {
      const float2 term =
          t * 8 < columns ? *reinterpret_cast<const float2*>(bias + t * 8) : float2{};
#pragma unroll
      for (int i = 0; i < Slabs * 4; ++i) values[i / 4][t][i % 4] += i % 2 == 0 ? term.x : term.y;
    }
  }
};

// Null where there is none.
INLINE const float* bias_of(const TiledProductParameters& p, const TilePlace& tile) {
  const View& bias = p.ending.bias;
  if (bias.data == nullptr) return nullptr;
  return static_cast<const float*>(bias.data) + offset_of(bias, tile.outer, tile.inner, 0, 0);
}

// The bias is cold when a tile ends, unless it was asked for when the tile began.
INLINE void prefetch_bias(const TiledProductParameters& p, const TilePlace& tile, int column,
                          int count) {
  const View& bias = p.ending.bias;
  const int mine = lane_index() * 8;
  if (bias.data != nullptr && mine < count && column + mine < p.shape.columns) {
    prefetch(static_cast<const float*>(bias.data) +
             offset_of(bias, tile.outer, tile.inner, 0, column + mine));
  }
}

}  // namespace harken::kernels::cuda
