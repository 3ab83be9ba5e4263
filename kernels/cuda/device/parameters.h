// What the host passes to each kernel, as its one argument. Strides count elements.
#pragma once

#include <cuda.h>

#include <cstdint>

#include "harken/kernels/activation.h"
#include "harken/kernels/pick.h"
#include "harken/kernels/weight_format.h"

namespace harken::kernels::cuda {

inline constexpr int warp_size = 32;
inline constexpr int head_size = 64;
inline constexpr int plain_threads = 256;  // Of kernels with one thread per element or packet.

// A tensor of f32 or f16. Null data means absent.
struct View {
  void* data;
  int64_t strides[4];
  bool half;
};

struct Divisor {
  uint64_t value;
  uint64_t inverse;  // (2^64 - 1) / value
};

// A four-dimensional shape whose rows are cut into packets, one for each thread.
struct Extent {
  uint64_t packets;
  Divisor per_row, rows, planes;
  int64_t columns;
};

// Rows of `pitch` bytes, padded with zeros.
struct Weights {
  uint8_t* data;
  int64_t pitch;
  int rows, columns;
  WeightFormat format;
  const float* row_terms;       // A scale and an offset for each row; or null.
  const uint32_t* group_terms;  // The same as f16 pairs, for each group; or null.
  int groups;                   // In a padded row.
  int group_shift;              // The base-2 logarithm of a group's size.
};

// Attention over separate runs of keys, each normalised by its own sum.
struct Parts {
  uint16_t* values;  // f16 [count, items, width of an item]; an item is one head of one row.
  float* log_sums;   // [count, items], in base 2.
  int count;
  int items;
};

// out = activation(sum + bias) + add for tensor-core kernels. Everything has unit column stride;
// bias and add are f32, and bias is the same for every row.
struct Ending {
  View bias, add, out;
  Activation activation;
  bool paired;      // Pairs of f32 outputs are aligned.
  bool accumulate;  // `add` is `out`, and memory may do the addition.
};

// What portable kernels take besides views and numbers.
inline constexpr int portable_width = 8;  // Columns for each thread.

struct Pattern {
  View view;
  Divisor shape[4];
};

struct Table {
  View view;  // Absent with weights.
  Weights weights;
};

struct TransposeParameters {
  Extent extent;
  View from, to;
};

struct FinishParameters {
  Extent extent;
  View sums, bias, add, out;
  int parts;
  int64_t part_stride;
  Activation activation;
};

struct ExpandParameters {
  Weights weights;
  int first_row, rows, columns;  // Columns are a multiple of 8.
  uint16_t* out;
};

struct Normalisation {
  const float* gain;
  const float* shift;
  float epsilon;
};

inline constexpr int norm_vectors = 3;  // Runs of four values that a thread keeps.

struct NormParameters {
  View x, out;
  Normalisation norm;
  int columns;
  // Optional: f32 [parts, rows, columns] and a bias, which are first added to x in memory.
  const float* sums;
  const float* bias;
  int parts;
};

inline constexpr int pick_span = 1024;  // Columns for each warp.

// Sums of exp(score - peak) over a span: the first range, the second, and every column.
struct PickSummary {
  float peak[3];
  float total[3];
};

struct PickParameters {
  View scores;
  const PickRule* rules;
  const uint32_t* masks;
  int32_t* out;
  PickSummary* summaries;  // [rows, spans]
  uint64_t* candidates;    // [rows, spans, 2, k]
  int rows, columns, spans, k;
};

struct ProductShape {
  int rows, columns, depth;
  int batches, inner_batches;
};

inline constexpr int plain_tile = 64;
inline constexpr int plain_rows = 4;  // For each block of the streaming f32 kernel.

struct PlainProductParameters {
  ProductShape shape;
  View a, b;  // b is absent with weights.
  Weights weights;
  View bias, add, out;
  Activation activation;
};

inline constexpr int tile_depth = 64;
inline constexpr int outbox_rows = 16, outbox_row_bytes = 64;            // Of a box.
inline constexpr int outbox_bytes = 3 * outbox_rows * outbox_row_bytes;  // For each warp.

inline constexpr int rotated_run = 256;  // Columns that are rotated together.
inline constexpr int rotated_runs = 5;   // For each warp.
inline constexpr int rounding_max_warps = 8;

// A block rounds one row of `weights`, or of `x`: aligned f16, or to be normalised, f32 as well.
struct RoundParameters {
  View x;
  Weights weights;
  Normalisation norm;
  uint8_t* levels;  // Dense rows of `runs` runs.
  float* scales;    // One for each row.
  int rows, inner_batches, columns, runs;
  Rounding rounding;
};

// Both operands are f16, aligned and contiguous along the depth. Rounded ones are described in the
// same way, as if each two of their bytes were one f16.
struct TiledProductParameters {
  CUtensorMap a_map, b_map, out_map;  // For the Hopper tier.
  ProductShape shape;
  View a, b;
  Ending ending;
  int row_tiles, column_tiles;  // A cluster's tiles count as one.
  int stages;
  int cluster;      // Blocks that share each tile of b.
  int box_rows;     // Of a: fewer than a tile has, where the product has fewer.
  bool rows_first;  // Consecutive tiles go down the rows.
  bool posts;       // The results leave through outboxes.
  View a_scales;    // For rounded operands: f32, one for each row.
  const float* b_scales;
};

inline constexpr int few_rows_limit = 16;  // For each block.
inline constexpr int few_rows_tile = 8;    // Outputs for each warp.
inline constexpr int few_rows_max_warps = 8;

// Loads of 16 bytes that a thread of the few-rows kernel keeps in flight.
constexpr int few_rows_loads(WeightFormat format) { return format == WeightFormat::f16 ? 10 : 5; }

// Columns that a warp covers with one such load.
constexpr int few_rows_step(WeightFormat format) {
  if (format == WeightFormat::f16) return 32;
  return format == WeightFormat::int8 ? 64 : 128;
}

// Output columns that are also stored in a cell of an f16 cache.
struct CacheMirror {
  const int32_t* cells;  // Null for none.
  uint16_t* caches[2];
  int first_columns[2];
  int width;
};

struct FewRowsParameters {
  Weights weights;
  View x;  // f16
  Ending ending;
  CacheMirror mirror;
  int rows, block_rows;
  int steps;          // Along a row of weights.
  int splits, tiles;  // Warps along the depth and along the outputs.
  int x_pitch;        // In shared memory, in bytes.
  int sums_offset;    // Likewise.
};

inline constexpr int resident_rows = 8;
inline constexpr int resident_max_warps = 10;
inline constexpr int resident_header_bytes = 128;  // A barrier, and the moments of a norm.

struct ResidentParameters {
  const uint8_t* weights;  // Dense f16.
  View x;                  // f16, or f32 to be normalised; unused with parts.
  Normalisation norm;
  Parts parts;
  Ending ending;
  CacheMirror mirror;
  int rows, outputs, depth;
  int band;         // Outputs for each block.
  int band_offset;  // In shared memory, in bytes.
  float inverse_depth;
  bool patient;  // The next kernel may start only once x has been asked for.
  bool bulk;     // The copy engine fetches the weights.
};

inline constexpr int flash_keys = 128;  // For each stage of the Hopper kernel.
inline constexpr int flash_stages = 4;

struct AttentionParameters {
  CUtensorMap q_map, k_map, v_map;  // For the Hopper tier.
  View q, k, v, out;
  int clips, heads, queries, keys;
  int query_tiles;
};

// Output rows for each thread.
constexpr int depthwise_strip(int stride) { return 8 / stride; }

struct DepthwiseParameters {
  Extent extent;  // Its planes are strips.
  View x, taps, out;
  const int32_t* bounds;
  int rows, width;  // Of x.
  bool silu;
};

inline constexpr int relative_tile = 64;  // Queries of a block, and keys of a step.

struct RelativeAttentionParameters {
  View qkv, positions, out;
  const float* biases;
  const int32_t* bounds;
  int rows, width, head, reach;
};

// One query per row and head, against cells of a cache or the frames of a slot.
struct RowAttentionParameters {
  View q, out;
  const void *keys, *values;
  const int32_t *table, *starts, *positions;  // With cells.
  const int32_t* slots;                       // With frames.
  int heads, frames;
};

// As Recode. A thread takes eight values, and each layer of blocks one head of one clip.
struct RecodeParameters {
  View values, levels, peaks;
  const int32_t* slots;
  uint32_t heads, frames, octets;  // The last are those of one row.
  bool wide_groups;                // Of 128 values, not 64.
};

inline constexpr int cross_keys = 32;  // That a warp takes at a time.
inline constexpr int cross_rows = 16;  // That share a pass.
inline constexpr int cross_max_warps = 8;
inline constexpr int cross_warp_floats = cross_rows * (head_size + 4);

struct CrossParameters {
  View q, out;
  Parts parts;                              // Replaces `out` when present.
  const void *keys, *values;                // f16, or levels.
  const uint16_t *key_peaks, *value_peaks;  // With levels.
  const int32_t* slots;
  int rows, heads, frames;
  int run, part_frames;
};

struct MergeParameters {
  Parts parts;
  View out;  // f16 rows.
  int heads, width;
};

inline constexpr int folded_slab = 16;      // Frames. A stage holds one slab, or two of levels.
inline constexpr int folded_columns = 128;  // For each warp.
inline constexpr int folded_max_heads = 20;

// Both are padded, so that eight rows use every bank once.
constexpr int folded_weight_pitch(int frames) { return frames + 8; }
constexpr int folded_row_bytes(int width, bool rounded) { return (width * (rounded ? 1 : 2)) + 16; }

struct FoldedParameters {
  const uint16_t* queries;   // [rows, heads, width]
  const uint8_t* sequences;  // f16, or levels.
  const uint16_t* peaks;     // With levels.
  const int32_t* slots;
  Parts parts;
  const float* bias;
  float* row_bias;  // [rows, width]: the bias, or zeros for a padding row.
  int heads, frames, part_frames, stages;

  bool streaming;  // No other row is expected to read the same slot.
};

}  // namespace harken::kernels::cuda
