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

// A lane's upper (0) or lower (1) row of sums as f16. Of each four tiles, the lane gets one whole.
// The whole warp calls it.
template <int Tiles>
class HalfRow {
 public:
  HalfRow() = default;
  INLINE HalfRow(const float (&sums)[Tiles][4], int lower) {
#pragma unroll
    for (int i = 0; i < Tiles; ++i)
      words_[i / 4][i % 4] = pack_halves(sums[i][2 * lower], sums[i][2 * lower + 1]);
#pragma unroll
    for (auto& four : words_) transpose_in_quads(four);
  }

  // `columns`, a multiple of 8, is how many exist from `row` on.
  INLINE void add(const __half* row, int columns) {
#pragma unroll
    for (int i = 0; i < Tiles / 4; ++i) {
      const uint4 got =
          column(i) < columns ? *reinterpret_cast<const uint4*>(row + column(i)) : uint4{};
      const uint32_t terms[4] = {got.x, got.y, got.z, got.w};
#pragma unroll
      for (int j = 0; j < 4; ++j)
        words_[i][j] = bits_of(__hadd2(halves_of(words_[i][j]), halves_of(terms[j])));
    }
  }

  INLINE void store(__half* row, int columns) const {
#pragma unroll
    for (int i = 0; i < Tiles / 4; ++i) {
      if (column(i) >= columns) continue;
      // An assignment may be split into four stores.
      asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(row + column(i)),
                   "r"(words_[i][0]), "r"(words_[i][1]), "r"(words_[i][2]), "r"(words_[i][3])
                   : "memory");
    }
  }

 private:
  INLINE static int column(int i) { return (4 * i + lane_index() % 4) * 8; }

  uint32_t words_[Tiles / 4][4];
};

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

  // Applies the activation to `Count` tiles of a slab.
  template <int Count>
  INLINE void activate(Activation activation, int slab, int first) {
    const auto each = [&](const auto& function) {
#pragma unroll
      for (int i = 0; i < Count * 4; ++i) {
        float& value = values[slab][first + i / 4][i % 4];
        value = function(value);
      }
    };
    if (activation == Activation::gelu) {
      each(quick_gelu);
    } else if (activation == Activation::relu) {
      each([](float x) { return gate(Activation::relu, x); });
    } else if (activation != Activation::none) {
      each([&](float x) {
        return gate(Activation::sigmoid, x) * (activation == Activation::silu ? x : 1);
      });
    }
  }

  // All that follows the bias. `row` and `column` are those of the warp's first sum.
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
        asm volatile("" : "+l"(start));  // Or it is worked out again for each pair.
        __builtin_assume(__isGlobal(start));
        const int left = width(h) - lane_column;
#pragma unroll
        for (int t = 0; t < Tiles; ++t) {
          float* pair = &values[h / 2][t][h % 2 * 2];
          visit(start + t * 8, pair[0], pair[1], left - t * 8);
        }
      }
    };

#pragma unroll
    for (int slab = 0; slab < Slabs; ++slab) activate<Tiles>(ending.activation, slab, 0);
#if __CUDA_ARCH__ >= 900
    if (ending.accumulate && !ending.out.half) {
      return each_pair(ending.out, [](float* at, float first, float second, int left) {
        asm volatile(
            "{\n.reg .pred p;\nsetp.gt.s32 p, %3, 0;\n"
            "@p red.global.add.v2.f32 [%0], {%1, %2};\n}" ::"l"(at),
            "f"(first), "f"(second), "r"(left));
      });
    }
#endif
    if (ending.add.data != nullptr && !ending.add.half) {
      each_pair(ending.add, [](const float* at, float& first, float& second, int left) {
        const float2 term = left > 0 ? *reinterpret_cast<const float2*>(at) : float2{};
        first += term.x;
        second += term.y;
      });
    }
    if (ending.out.half) {
      const auto start = [&](int h) {
        return static_cast<__half*>(ending.out.data) + offset(ending.out, h);
      };
      HalfRow<Tiles> rows[2 * Slabs];
#pragma unroll
      for (int h = 0; h < 2 * Slabs; ++h) rows[h] = {values[h / 2], h % 2};
      if (ending.accumulate) {
#pragma unroll
        for (int h = 0; h < 2 * Slabs; ++h) rows[h].add(start(h), width(h));
      }
#pragma unroll
      for (int h = 0; h < 2 * Slabs; ++h) rows[h].store(start(h), width(h));
    } else if (ending.paired) {
      each_pair(ending.out, [](float* at, float first, float second, int left) {
        if (left > 0) *reinterpret_cast<float2*>(at) = {first, second};
      });
    } else {
      each_pair(ending.out, [](float* at, float first, float second, int left) {
        if (left > 0) at[0] = first;
        if (left > 1) at[1] = second;
      });
    }
  }

  // Where the operands are not rounded. `bias` may be null.
  INLINE void add_bias(const float* bias, const ProductShape& shape, int column) {
    if (bias == nullptr) return;
    bias += column + lane_index() % 4 * 2;
    const int columns = shape.columns - column - lane_index() % 4 * 2;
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
