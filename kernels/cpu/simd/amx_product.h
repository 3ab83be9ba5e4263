// The int8 product of integer_product.h on AMX tiles, with the same result to the last bit.
//
// Four tiles hold the integer sums of 32 rows by half a panel, for one group of columns. They are
// then stored, and the vector units scale them while the tiles work on the next group. Two threads
// may share a first-level cache, so only those sums stay in it, and both operands stream past.
#pragma once

#include "cpu/simd/amx.h"

HWY_BEFORE_NAMESPACE();
namespace harken::kernels::cpu::HARKEN_TIER {

class AmxProduct {
 public:
  static void multiply(const AmxBlock& given) {
    const AmxBlock block = given;  // A copy, which the stores cannot alias.
    const amx::Session session;
    Square squares[2];
    Square *now = &squares[0], *before = &squares[1];
    before->rows = 0;
    // The next panel's weights are fetched a few lines with each group.
    const uint8_t* ahead = block.codes + int64_t{block.depth} * panel;
    const int passes = panel / side * ((block.rows + side - 1) / side);
    const int lines = (panel + passes - 1) / passes;
    for (int column = 0; column < panel; column += side) {
      for (int row = 0; row < block.rows; row += side) {
        const int rows = std::min(side, block.rows - row);
        for (int64_t k = 0; k < block.depth; k += byte_group) {
          multiply_group(block.a + k * block.rows + row * byte_group,
                         block.codes + k * panel + 4 * column, rows);
          for (int i = 0; i < lines; ++i, ahead += cache_line) prefetch<2>(ahead, 0);
          const int64_t fetched = k / byte_group * rows_fetched;
          if (block.out != nullptr && fetched < rows) fetch_out(block, row + fetched, column);
          scale(*before);
          amx::store_square(now->totals[0], side);
          now->groups = block.groups + k / byte_group * block.rows + row;
          now->sums = block.sums + row * panel + column;
          now->rows = rows;
          std::swap(now, before);
        }
      }
    }
    scale(*before);
  }

 private:
  static constexpr int side = 2 * amx_rows;
  static constexpr int rows_fetched = 4;  // Of the output, with each group.
  static_assert(byte_group == amx::row_bytes);

  struct Square {
    alignas(cache_line) int32_t totals[side][side];
    const Group* groups;
    float* sums;
    int rows;
  };

  static HWY_INLINE void multiply_group(const int8_t* a, const uint8_t* b, int rows) {
    amx::clear<0>(), amx::clear<1>(), amx::clear<2>(), amx::clear<3>();
    amx::stream<4>(a);
    amx::stream<6>(b, 4 * panel);
    amx::add_byte_products<0, 4, 6>();
    amx::stream<7>(b + amx::row_bytes, 4 * panel);
    amx::add_byte_products<1, 4, 7>();
    if (rows < side) return;
    amx::stream<5>(a + amx::tile_bytes);
    amx::add_byte_products<2, 5, 6>();
    amx::add_byte_products<3, 5, 7>();
  }

  static HWY_INLINE void fetch_out(const AmxBlock& block, int64_t first_row, int column) {
    HARKEN_UNROLL
    for (int i = 0; i < 2 * rows_fetched; ++i)
      prefetch<2>(block.out, 4 * ((first_row + i / 2) * block.out_stride + column + i % 2 * lanes));
  }

  static HWY_INLINE void scale(const Square& square) {
    const Group* groups = square.groups;
    float* sums = square.sums;
    for (int first = 0; first < square.rows; first += amx_rows) {
      HARKEN_UNROLL
      for (int i = 0; i < amx_rows; ++i) {
        const int row = first + i;
        const Ints start = splat_word(&groups[row].start);
        const Floats factor = splat(groups[row].scale);
        HARKEN_UNROLL
        for (int column = 0; column < side; column += lanes) {
          const Ints total = hn::Add(load_words(square.totals[row] + column), start);
          float* sum = sums + row * panel + column;
          store(hn::MulAdd(to_floats(total), factor, load(sum)), sum);
        }
      }
    }
  }
};

}  // namespace harken::kernels::cpu::HARKEN_TIER
HWY_AFTER_NAMESPACE();
