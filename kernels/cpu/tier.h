// The inner loops of one instruction set, behind plain function pointers.
//
// Everything else in this back end is compiled once, for the baseline processor. It cuts the work
// into blocks that fit the caches and hands them to these functions, which need no alignment.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "harken/kernels/activation.h"
#include "harken/kernels/memory.h"

namespace harken::kernels::cpu {

inline constexpr int tile_rows = 6;    // The most rows whose sums stay in registers.
inline constexpr int max_lanes = 16;   // Floats in the widest vector.
inline constexpr int max_panel = 64;   // Columns in the widest panel.
inline constexpr int key_block = 60;   // Keys in one step of the online softmax.
inline constexpr int max_group = 128;  // Quantised rows are padded to a multiple of this.

// How many activations share a scale, at most, when they meet int8 and int4 weights.
inline constexpr int byte_group = 64;
inline constexpr int nibble_group = 32;

// Activations are cut into chunks of this many 4-byte words, so that the weights which meet one
// chunk fill half of a 32 KiB first-level cache at most.
constexpr int chunk_words(int panel) { return panel == max_panel ? 64 : 256; }

// sums[rows][panel] += a[rows][chunk_words] times weights[depth][panel].
struct FloatBlock {
  const float* a;
  const void* weights;
  float* sums;
  int rows;
  int depth;
};

// What one group of one row of quantised activations carries beside its bytes.
struct Group {
  float scale;
  float sum;      // Of the values that the bytes stand for.
  int32_t start;  // What an integer sum starts from, which cancels the weights' bias.
};

// Quantised weights of one panel, from some column on; see panels.h.
struct QuantisedWeights {
  const uint8_t* codes;
  const uint16_t* scales;  // Null when they are per row. Otherwise [groups][1 or 2][panel].
  bool has_offsets;
  bool nibbles;
  int group;  // The columns that share an entry of `scales`.
  int bias;   // What was added to each q.
};

// sums[rows][panel] += a[rows][4 * chunk_words] times the weights, less any whole-row scale.
struct IntegerBlock {
  const int8_t* a;
  const Group* groups;  // [depth / group][rows]
  QuantisedWeights weights;
  float* sums;
  int rows;
  int depth;
  int group;
};

struct QuantiseRow {
  const float* values;
  int8_t* bytes;
  Group* groups;
  int64_t group_stride;
  int count;  // A multiple of `group`.
  int group;
  int bias;  // Of the weights that the row will meet.
};

// out = activation(sums * scales + bias) + add, on whole rows of a panel. Inputs but `sums` may be
// null.
struct Finish {
  const float* sums;
  const float* scales;
  const float* bias;
  const float* add;
  float* out;
  int64_t bias_stride;
  int64_t add_stride;
  int64_t out_stride;
  int rows;
  Activation activation;
  uint16_t* half_out;  // In place of `out`, on the AMX tier alone.
};

// out = activation(bias + the sum of values[i] * weights[i]), along one row.
struct Taps {
  const float* const* values;
  const float* const* weights;
  const float* bias;
  float* out;
  int taps;
  int64_t count;
  bool repeated;  // Each row of values is one number.
  Activation activation;
};

// The state of one panel of queries under online softmax, as rows of `panel` floats.
struct QueryRows {
  static constexpr int queries = 0;           // Transposed, in units that suit 2^x.
  static constexpr int results = head_width;  // Transposed, not yet divided by `total`.
  static constexpr int largest = 2 * head_width;
  static constexpr int total = largest + 1;
  static constexpr int scale = largest + 2;  // Of quantised queries.
  static constexpr int count = largest + 3;
};

// One block of keys and values, [key_block][64] with zeros past `count`. Both may be overwritten.
struct AttentionBlock {
  float* keys;
  float* values;
  float* scores;  // Scratch: [key_block][panel].
  float* state;   // [panels][QueryRows::count][panel]
  int count;
  int panels;
  bool first;
};

// What one row's softmax came to.
struct Softmax {
  float largest;  // Of the scores.
  float total;    // Of e^(score - largest).
};

// Up to tile_rows queries of one head against cached keys and values.
struct CachedRows {
  const float* queries;  // [rows][64], in units that suit e^x.
  const void* keys;
  const void* values;
  const int64_t* offsets;  // Of each key, in elements; readable up to count + cached_lookahead.
  float* scores;           // Scratch: [rows][count rounded up to max_lanes].
  float* out;              // [rows][64]
  Softmax* softmax;        // [rows]
  int rows;
  int count;
  bool half;
};

inline constexpr int cached_lookahead = 64;

// The filtered log-power of `lanes` frames at once, a frame in each lane.
struct SpectrumBlock {
  const float* frames;   // [length][lanes], tapered.
  const float* turns;    // [length][2]: the cosine and the negated sine of 2 pi i / length.
  const float* filters;  // [bins][length / 2 + 1]
  const int* extents;    // [bins][2]: where a filter is not zero.
  float* work;           // Scratch: [3 * length][lanes].
  float* out;            // [bins][lanes]
  int length;
  int radix;  // A divisor of `length`, near its root.
  int bins;
  float floor;
  float guard;
};

struct FloatKernels {
  int lanes;
  int panel;
  void (*widen)(const uint16_t* from, float* to, int64_t count);
  void (*narrow)(const float* from, uint16_t* to, int64_t count);
  void (*activate)(Activation activation, float* values, int64_t count);
  void (*normalise)(float* row, int64_t count, const float* gain, const float* bias, float epsilon);
  float (*largest)(const float* values, int64_t count);  // NaN if any is NaN or plus infinity.
  float (*sum_exp)(const float* values, int64_t count, float shift);
  float (*exponentiate)(float* values, int64_t count, float shift);  // In place; gives the sum.
  int64_t (*find_above)(const float* values, int64_t count, float threshold);
  void (*multiply_f32)(const FloatBlock&);
  void (*multiply_f16)(const FloatBlock&);
  void (*dequantise)(const QuantisedWeights&, int depth, float* to);
  void (*finish)(const Finish&);
  void (*convolve)(const Taps&);
  void (*attend)(const AttentionBlock&);
  void (*attend_cached)(const CachedRows&);
  void (*spectrum)(const SpectrumBlock&);
};

struct IntegerKernels {
  int weight_bias;  // Added to int8 weights when they are packed.
  void (*quantise)(const QuantiseRow&);
  void (*multiply_int8)(const IntegerBlock&);
  void (*multiply_int4)(const IntegerBlock&);  // Takes groups of nibble_group only.
  void (*attend)(const AttentionBlock&);  // With 16-bit products; null where they gain nothing.
};

struct AmxKernels;

struct Tier {
  const char* name;
  const FloatKernels& floats;
  const IntegerKernels& integers;
  const AmxKernels* amx = nullptr;
};

// The best tier that this processor runs and HARKEN_MASK leaves.
std::optional<Tier> best_tier();

std::string processor_name();

}  // namespace harken::kernels::cpu
