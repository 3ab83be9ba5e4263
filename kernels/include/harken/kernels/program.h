#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "harken/kernels/activation.h"
#include "harken/kernels/memory.h"
#include "harken/kernels/tensor.h"
#include "harken/kernels/weight_format.h"

namespace harken::kernels {

// What follows a product: out = activation(product + bias) + add. Both tensors broadcast.
struct Epilogue {
  Tensor bias;
  bool gelu = false;  // Short for Activation::gelu.
  Tensor add;
  // Where the result goes; it may be `add` itself. When absent the result is a scratch tensor of
  // `type`, else of `add`'s type, else of the program's activation type.
  Tensor out;
  std::optional<DType> type;
  Activation activation = Activation::none;
};

struct AddRepeatOptions {
  Tensor residual;
  float scale = 1;
  bool gelu = false;  // Short for Activation::gelu.
  Activation activation = Activation::none;
};

struct Norm {
  Tensor gain;  // f32
  Tensor bias;  // f32
  float epsilon = 1e-5F;
};

// out = max(l, largest l of the clip - range) * scale + shift, where l is the base-10 logarithm of
// a filter's power plus `guard`, floored at `floor`. Frame t is centred on sample t * hop, with
// reflected edges.
struct Spectrum {
  Tensor taper;    // f32 [length]; even, at most 512
  Tensor filters;  // f32 [bins, length / 2 + 1]
  int hop = 0;
  float floor = 1e-10F;
  float range = 8;
  float scale = 1;
  float shift = 0;
  float guard = 0;
};

// A filter for each channel. `taps` is [tall * wide + 1, channels], and its last row is the bias.
struct Depthwise {
  Tensor taps;
  int tall = 1;  // Along a sequence. Both sides are odd.
  int wide = 1;
  int stride = 1;  // Along both axes.
  Activation activation = Activation::none;
};

// The neighbours that a convolution reads. Patch (i, j) is centred on row i * down, and starts at
// place j * across - left.
struct Patches {
  int tall = 1;  // Odd.
  int wide = 1;
  int left = 0;
  int down = 1;
  int across = 1;
  int dilation = 1;  // Between a patch's rows.
};

// out = x * gain + shift, and then times `slope` where that is negative: 0 makes a ReLU. Both
// tensors broadcast, and may be absent. Without `out` the result has the activation type.
struct Affine {
  Tensor gain;
  Tensor shift;
  float slope = 1;
  Tensor out;
};

// Transformer-XL's terms: query i scores key j as (q + u) . k + (q + v) . positions[reach - 1 + j -
// i], over the root of the head's width, which is a multiple of 8 up to 128.
struct RelativePositions {
  Tensor positions;  // [2 * reach - 1, width]. No sequence is longer than `reach`.
  Tensor biases;     // [2, width]: u and v.
  int heads = 1;
};

// Keys and values of past rows, one cell each: both are dense [cells, width].
struct Cache {
  Tensor keys;
  Tensor values;
};

// Row r attends to the cells table[starts[r]] to table[starts[r] + positions[r]], inclusive.
// A negative start marks a padding row. All three are i32 vectors.
struct CacheTable {
  Tensor table;
  Tensor starts;
  Tensor positions;
};

struct Recording;

// A list of operations, checked as they are appended and run after Device::compile.
//
// Tensors that the methods return are scratch: they exist only while the program runs. Results
// leave through a tensor that the device allocated, by `Epilogue::out`, `copy` or `pick`.
class Program {
 public:
  explicit Program(DType activation = DType::f32);
  Program(Program&&) noexcept;
  Program& operator=(Program&&) noexcept;
  ~Program();

  Tensor scratch(DType type, const Shape& shape);
  // Converts between f32 and f16; `from` broadcasts.
  void copy(const Tensor& from, const Tensor& to);

  // a [.., M, K] times b [.., K, N]. Transpose with Tensor::transposed. Outer sizes of 1 broadcast.
  Tensor matmul(const Tensor& a, const Tensor& b, const Epilogue& epilogue = {});
  // x [.., M, K] times the transpose of weights [N, K].
  Tensor linear(const Tensor& x, const PackedMatrix& weights, const Epilogue& epilogue = {});
  // Reorders `from` [rows, columns], of any strides, into an f32 or f16 matrix on the device.
  void pack(const Tensor& from, const PackedMatrix& to);

  // x[i] = activation((x[i] + (pattern[i mod its shape] + residual[i])) * scale)
  void add_repeat(const Tensor& x, const Tensor& pattern, const AddRepeatOptions& options = {});
  // x[i] = x[i] * mul[i mod its shape] + add[i mod its shape], the product rounded first.
  void fma_repeat(const Tensor& x, const Tensor& mul, const Tensor& add);
  // The gated linear unit: [.., 2 C] gives [.., C], the first half of each row times the sigmoid of
  // its second half, in the activation type.
  Tensor glu(const Tensor& x);
  // One step of an LSTM, from its gates' sums [rows, 4 C] in the order i, f, g, o. It updates
  // `cell` and writes `hidden`, both [rows, C]. C is a multiple of 8.
  void lstm_cell(const Tensor& gates, const Tensor& cell, const Tensor& hidden);

  // The next three work on sequences of any lengths that lie end to end along the first axis.
  // `bounds` is i32 [rows, 2]: for each row, the first row of its sequence and the one after its
  // last. A padding row has two zeros, and is never read.

  // Gives each column of each sequence in x [rows, C] a mean of 0, and divides it by its sample
  // standard deviation plus `epsilon`. The result is f32, with zeros for padding.
  Tensor standardise(const Tensor& x, const Tensor& bounds, float epsilon);
  // [rows, W, C] gives [ceil(rows / stride), ceil(W / stride), C], in `out` or else in the
  // activation type. Output row t is centred on input row t * stride, and sees zeros around that
  // row's sequence.
  Tensor depthwise(const Tensor& x, const Tensor& bounds, const Depthwise& filter,
                   const Tensor& out = {});
  // Attention within each sequence. `qkv` is [rows, 3 * width], and padding rows give zeros.
  Tensor relative_attention(const Tensor& qkv, const Tensor& bounds,
                            const RelativePositions& relative);

  // f32 [clips, samples] gives f32 [clips, samples / hop, bins].
  Tensor log_spectrum(const Tensor& samples, const Spectrum& spectrum);
  // [clips, T, C] gives [clips, ceil(T / stride), taps * C]: each output row is `taps` (odd)
  // neighbouring input rows side by side, zeros past the ends, in the activation type. Output row t
  // is centred on input row t * stride.
  Tensor unfold(const Tensor& x, int taps, int stride);
  // The same along two axes: [clips, H, W, C] gives [clips, ceil(H / down), ceil(W / across),
  // tall * wide * C], with zeros past the edges, in the activation type.
  Tensor patches(const Tensor& x, const Patches& shape);
  // [clips, T, C] gives [clips, T / size, C]: the largest of each `size` rows, or of their
  // magnitudes, in the activation type.
  Tensor max_pool(const Tensor& x, int size, bool magnitudes = false);
  // [clips, T, C] gives f32 [clips, 2, C]: each column's mean, and the root of its mean squared
  // difference from that. T is not 0.
  Tensor moments(const Tensor& x);
  // Normalises each column of each clip in [clips, T, C]. `terms` is [2, C], a gain and a shift,
  // and `slope` is as in Affine. The result has the activation type.
  Tensor instance_norm(const Tensor& x, const Tensor& terms, float epsilon, float slope = 1);
  Tensor affine(const Tensor& x, const Affine& terms);
  // The natural logarithm of max(x, floor), as f32.
  Tensor logarithm(const Tensor& x, float floor);

  // Normalises the last axis; the result is of `type`, or else has the activation type.
  Tensor layer_norm(const Tensor& x, const Norm& norm, std::optional<DType> type = {});
  // out[r] = table[indices[r]] + add[r], as f32 for a packed table, else in the table's type.
  // A negative index reads zeros.
  Tensor gather(const Tensor& table, const Tensor& indices, const Tensor& add = {});
  Tensor gather(const PackedMatrix& table, const Tensor& indices, const Tensor& add = {});
  // table[indices[r]] = rows[r]; a negative index is skipped, and no other occurs twice.
  void scatter(const Tensor& rows, const Tensor& indices, const Tensor& table);

  // Unmasked attention on [clips, T, heads * 64].
  Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v);
  // Stores row r of k and v [rows, width] in cells[r]; a negative cell is skipped.
  void cache_write(const Cache& cache, const Tensor& k, const Tensor& v, const Tensor& cells);
  Tensor self_attention(const Tensor& q, const Cache& cache, const CacheTable& table);

  // Stores clip c of [clips, frames, width] in slots[c]; a negative slot is skipped.
  void remember(const Memory& memory, const Tensor& sequences, const Tensor& slots);
  // What those slots of a folded memory hold, as [clips, frames, width]; zeros for a negative one.
  Tensor recall(const Memory& memory, const Tensor& slots);
  // Row r of q [rows, width] attends to slots[r]; a negative slot gives zeros. Adjacent rows of
  // one slot share a pass over it. `run` is how many such rows are usual, and is only a hint.
  Tensor cross_attention(const Tensor& q, const Memory& memory, int layer, const Tensor& slots,
                         int run = 1);
  // Writes the unscaled scores of the listed heads against slot[0] to out [heads, rows, frames].
  void attention_map(const Tensor& q, const Memory& memory, int layer, const Tensor& slot,
                     std::span<const int> heads, const Tensor& out);

  // Chooses from f32 scores [rows, columns]; see pick.h. The other tensors are i32: rules
  // [rows, pick_rule_words], masks [any, ceil(columns / 32)], out [rows, pick_result_words(k)].
  void pick(const Tensor& scores, const Tensor& rules, const Tensor& masks, int k,
            const Tensor& out);

  // Opaque outside the library.
  [[nodiscard]] const Recording& recording() const { return *recording_; }
  [[nodiscard]] Recording& recording() { return *recording_; }

 private:
  std::unique_ptr<Recording> recording_;
};

}  // namespace harken::kernels
