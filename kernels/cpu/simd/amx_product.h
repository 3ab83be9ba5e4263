// The product of rounded rows and int8 panels. Its sums are integers over the whole depth, so tiles
// and vectors give the same bits.
//
// Four tiles hold the sums of a stripe of rows by half a panel. While they work on one stripe, the
// vector units finish the stripe before a row at a time, and the next panel is fetched.
#pragma once

#include "cpu/simd/amx.h"
#include "cpu/simd/integer_product.h"

HWY_BEFORE_NAMESPACE();
namespace harken::kernels::cpu::HARKEN_TIER {

class AmxProduct {
 public:
  static void multiply(const AmxBlock& given) {
    const AmxBlock block = given;  // A copy, which the stores cannot alias.
    const amx::Session session;
    const int depth = block.a.depth, rows = block.finish.rows;
    const int stripes = (rows + amx_side - 1) / amx_side;
    const int steps = 2 * depth / byte_group;  // For each stripe.
    const int lines = (byte_group / 2 + stripes - 1) / stripes;
    alignas(cache_line) int32_t totals[2][amx_side][panel];
    int64_t ahead = int64_t{depth} * panel;
    int turn = 0;
    Stripe before{};
    for (int row = 0; row < rows; row += amx_side, turn ^= 1) {
      const Stripe now{row, std::min(amx_side, rows - row)};
      const int8_t* a = block.a.bytes + int64_t{row} * depth;
      const bool next_cold = block.cold && row + amx_side < rows;
      int done = 0, due = 0;
      for (int column = 0; column < panel; column += amx_side) {
        amx::clear_square();
        for (int k = 0; k < depth; k += byte_group) {
          add_group(a + k * amx_side, block.codes + k * panel + 4 * column, now.rows);
          for (int i = 0; i < lines; ++i, ahead += cache_line) prefetch<2>(block.codes, ahead);
          if (next_cold) fetch_tile(a + (depth + k) * amx_side, column / amx_side);
          for (due += amx_side; due >= steps; due -= steps, ++done) {
            if (done < now.rows) fetch_row(block, row + done);
            if (done < before.rows) finish_row(block, before.row + done, totals[turn ^ 1][done]);
          }
        }
        amx::store_square(totals[turn][0] + column, panel);
      }
      before = now;
    }
    for (int i = 0; i < before.rows; ++i) finish_row(block, before.row + i, totals[turn ^ 1][i]);
  }

  static void sum_few(const RoundedRows& a, const uint8_t* codes, int first, int end,
                      int32_t* sums) {
    run_tile<AmxProduct>(a.height, a.bytes + first * byte_group * a.height,
                         codes + first * byte_group * panel, end - first, sums);
  }

  // One stream of reads leaves a core short of its bandwidth, so the depth is walked in several.
  template <int Rows>
  static HWY_NOINLINE void run(const int8_t* a, const uint8_t* codes, int groups, int32_t* sums) {
    Tile<ByteStep<WideSums, false>, Rows> tile;
    tile.clear();
    constexpr int streams = 4, far = 8, words = byte_group / 4, step_bytes = 4 * panel;
    const int length = groups * words / streams;
    for (int i = 0; i < length; ++i) {
      // Near its end, a stream fetches its start in the weights that follow.
      const int ahead = step_bytes * (far + (i + far >= length ? groups * words - length : 0));
      for (int stream = 0; stream < streams; ++stream) {
        const unsigned step = stream * length + i;
        const uint8_t* from = codes + step * step_bytes;
        const int8_t* word = a + step / words * Rows * byte_group + step % words * 4;
        HARKEN_UNROLL
        for (int v = 0; v < panel_vectors; ++v) {
          prefetch<3>(from, ahead + v * cache_line);
          HARKEN_UNROLL
          for (int r = 0; r < Rows; ++r) {
            tile.sums[r][v] = add_byte_products(tile.sums[r][v], load_words(from + v * cache_line),
                                                splat_word(word + r * byte_group));
          }
        }
      }
    }
    HARKEN_UNROLL
    for (int i = 0; i < Rows * panel_vectors; ++i) hn::StoreU(tile.at(i), ints, sums + i * lanes);
  }

  static void finish_few(const AmxBlock& block, const int32_t* sums, int parts) {
    const int rows = block.finish.rows;
    for (int row = 0; row < rows; ++row) {
      alignas(cache_line) int32_t totals[panel];
      for (int i = 0; i < panel; i += lanes) {
        Ints total = hn::Zero(ints);
        for (int part = 0; part < parts; ++part)
          total = hn::Add(total, load_words(sums + (part * rows + row) * panel + i));
        hn::Store(total, ints, totals + i);
      }
      finish_row(block, row, totals);
    }
  }

 private:
  static_assert(byte_group == amx::row_bytes && panel == 2 * amx_side);

  struct Stripe {
    int row;
    int rows;
  };

  static HWY_INLINE void add_group(const int8_t* a, const uint8_t* b, int rows) {
    amx::stream<4>(a);
    amx::stream<6>(b, 4 * panel);
    amx::add_byte_products<0, 4, 6>();
    amx::stream<7>(b + amx::row_bytes, 4 * panel);
    amx::add_byte_products<1, 4, 7>();
    if (rows <= amx_rows) return;
    amx::stream<5>(a + amx::tile_bytes);
    amx::add_byte_products<2, 5, 6>();
    amx::add_byte_products<3, 5, 7>();
  }

  static HWY_INLINE void fetch_tile(const int8_t* group, int tile) {
    HARKEN_UNROLL
    for (int i = 0; i < amx_rows; ++i) prefetch<2>(group, (tile * amx_rows + i) * cache_line);
  }

  // What finish_row will touch.
  static HWY_INLINE void fetch_row(const AmxBlock& block, int64_t row) {
    const Finish& job = block.finish;
    if (block.cold) {
      prefetch<2>(block.a.notes + row, 0);
      prefetch<2>(block.a.outliers + row * RoundedRows::room(block.a.depth), 0);
    }
    if (job.half_out != nullptr) {
      HARKEN_UNROLL
      for (int i = 0; i < panel; i += 2 * lanes)
        amx::own_line(job.half_out + row * job.out_stride + i);
    } else {
      HARKEN_UNROLL
      for (int i = 0; i < panel; i += lanes) amx::own_line(job.out + row * job.out_stride + i);
    }
  }

  static HWY_INLINE void finish_row(const AmxBlock& block, int64_t row, const int32_t* totals) {
    const Finish& job = block.finish;
    const RowNotes notes = block.a.notes[row];
    const Outlier* outliers = block.a.outliers + row * RoundedRows::room(block.a.depth);
    Ints high[panel_vectors];
    HARKEN_UNROLL
    for (Ints& sum : high) sum = hn::Zero(ints);
    for (int i = 0; i < notes.outliers; ++i) {
      const uint8_t* codes = block.codes + outliers[i].word * 4 * panel;
      const Ints word = splat_word(&outliers[i].high);
      HARKEN_UNROLL
      for (int v = 0; v < panel_vectors; ++v)
        high[v] = add_byte_products(high[v], load_words(codes + 4 * v * lanes), word);
    }
    Floats x[panel_vectors];
    HARKEN_UNROLL
    for (int v = 0; v < panel_vectors; ++v) {
      const Ints low = hn::Add(load_words(totals + v * lanes), hn::Set(ints, notes.start));
      x[v] = hn::Mul(to_floats(hn::Add(low, hn::ShiftLeft<8>(high[v]))),
                     hn::Mul(splat(notes.scale), load(job.scales + v * lanes)));
    }
    if (block.offsets != nullptr) add_row(block.offsets, notes.sum, x);
    if (job.bias != nullptr) add_row(job.bias + row * job.bias_stride, 1, x);
    if (job.activation == Activation::gelu) {
      HARKEN_UNROLL
      for (Floats& each : x) each = gelu(each);
    } else if (job.activation != Activation::none) {
      HARKEN_UNROLL
      for (Floats& each : x) each = activated(job.activation, each);
    }
    if (job.add != nullptr) add_row(job.add + row * job.add_stride, 1, x);
    if (job.half_out != nullptr) {
      HARKEN_UNROLL
      for (int v = 0; v < panel_vectors; ++v)
        store(x[v], job.half_out + row * job.out_stride + v * lanes);
      return;
    }
    float* out = job.out + row * job.out_stride;
    HARKEN_UNROLL
    for (int v = 0; v < panel_vectors; ++v) store(x[v], out + v * lanes);
  }

  static HWY_INLINE void add_row(const float* row, float factor, Floats (&x)[panel_vectors]) {
    HARKEN_UNROLL
    for (int v = 0; v < panel_vectors; ++v)
      x[v] = hn::MulAdd(load(row + v * lanes), splat(factor), x[v]);
  }
};

}  // namespace harken::kernels::cpu::HARKEN_TIER
HWY_AFTER_NAMESPACE();
