// The closed set of operations that every back end implements. The simple ones, in ops/, are each
// a gpu::Launch of a portable kernel, so a back end implements them all at once.
//
// Program has validated them: no output is empty, shapes agree, views lie inside their buffers,
// and an output overlaps an input only where a comment allows it. Tensors are f32 or f16 in any
// mix unless a comment says otherwise. A tensor called "rows" has unit column stride and at most
// two dimensions, and its offset and row stride are arbitrary. One called "aligned" has unit column
// stride, and its offset and other strides are multiples of 8. Index vectors are dense i32 at any
// offset; their values change between runs, and those that are not negative are in range.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "core/rounding.h"
#include "gpu/launch.h"
#include "harken/kernels/activation.h"
#include "harken/kernels/memory.h"
#include "harken/kernels/pick.h"
#include "harken/kernels/program.h"
#include "harken/kernels/tensor.h"
#include "harken/kernels/weight_format.h"

namespace harken::kernels {

// One band of a packed matrix. Each back end derives its own, holding its own layout.
class Panels {
 public:
  struct Format {
    WeightFormat format = WeightFormat::f32;
    int64_t rows = 0;
    int64_t columns = 0;
    int group = 0;
    bool has_offsets = false;
    Rounding rounding = Rounding::none;  // Set only by Backend::pack_rounded.
  };

  explicit Panels(const HostMatrix& matrix)
      : format_{matrix.format, matrix.rows, matrix.columns, matrix.group, !matrix.offsets.empty()} {
  }
  explicit Panels(const Format& format) : format_(format) {}
  Panels(const Panels&) = delete;
  Panels& operator=(const Panels&) = delete;
  virtual ~Panels() = default;
  [[nodiscard]] const Format& format() const { return format_; }
  [[nodiscard]] virtual size_t bytes() const = 0;
  // The memory of f32 or f16 panels as [tiles down, tiles across, rows of a tile, its columns],
  // through which Program::pack fills them. The last tiles may reach past the matrix.
  [[nodiscard]] virtual Tensor tiles() const = 0;
  // The type of those tiles.
  [[nodiscard]] DType type() const {
    return format_.format == WeightFormat::f16 ? DType::f16 : DType::f32;
  }

 private:
  Format format_;
};

// What a back end derives to keep its own data for the folded form of one layer.
class Folding {
 public:
  virtual ~Folding() = default;
  [[nodiscard]] virtual size_t bytes() const { return 0; }  // Of device memory.
};

struct MemoryState {
  MemorySpec spec;             // Its form is never `automatic`.
  std::vector<Tensor> keys;    // Cached form, by layer: dense [slots, heads, frames, 64].
  std::vector<Tensor> values;  // The same, with the bias added.
  Tensor sequences;            // Folded form: dense [slots, frames, width].
  std::vector<std::shared_ptr<const Folding>> foldings;  // Folded form, by layer.
  // Where `spec.rounded`, the banks above hold levels and these hold their peaks; see Recode.
  std::vector<Tensor> key_peaks, value_peaks;
  Tensor sequence_peaks;

  // Those of them that exist.
  [[nodiscard]] std::vector<Tensor> peaks() const;
};

// How many neighbouring values of a rounded memory share a peak.
constexpr int64_t rounded_group(MemoryForm form) { return form == MemoryForm::folded ? 128 : 64; }

// Moves clip c of `values`, aligned f16 [clips, heads, frames, width], to or from slots[c] of a
// rounded bank. A value is level * peak / 127, where the peak is the largest magnitude in its
// group. `levels` is i32 [slots, heads, frames, width / 4], four signed bytes to a word, and
// `peaks` is f16 [slots, heads, frames, groups]. A negative slot is skipped, or reads as zeros.
// A back end meets it only if it offers rounded memories.
struct Recode {
  Tensor values, levels, peaks, slots;
  bool storing = true;

  [[nodiscard]] int64_t group() const { return values.columns() / peaks.columns(); }
};

// out = activation(a b + bias) + add; GELU is the exact one. Any strides; K may be 0.
// a is [B0, B1, M, K]. b is [B0, B1, K, N], or absent when `weights` [N, K] is given. `bias` and
// `add` are optional and [B0, B1, M, N] like `out`. Broadcast axes have stride 0. `add` may be the
// very same view as `out`. With `weights`, outer axes are merged into M where the strides allow.
struct Matmul {
  Tensor a, b;
  std::shared_ptr<const Panels> weights;
  Tensor bias, add, out;
  Activation activation = Activation::none;
};

// As Program::log_spectrum. Everything is dense f32.
struct LogSpectrum {
  Tensor samples;
  Spectrum spectrum;
  Tensor out;
};

// x and out are rows; gain and bias are dense f32.
struct LayerNorm {
  Tensor x;
  Norm norm;
  Tensor out;
};

// out = softmax(q k^T / 8) v for each clip and head. All are aligned and of one type: q and out
// [clips, Tq, heads * 64], k and v [clips, Tk, heads * 64].
struct Attention {
  Tensor q, k, v, out;
};

// As Program::relative_attention. qkv, positions and out are aligned rows; biases are dense f32.
struct RelativeAttention {
  Tensor qkv, positions, biases, bounds, out;
  int heads = 1;

  [[nodiscard]] int64_t head() const { return out.columns() / heads; }
  [[nodiscard]] int64_t reach() const { return (positions.rows() + 1) / 2; }
};

inline constexpr int64_t widest_relative_head = 128;

// As Program::cache_write. k and v are aligned rows of one type, and a multiple of 64 wide.
struct CacheWrite {
  Tensor k, v, cells;
  Cache cache;
};

// As Program::self_attention; padding rows give zeros. q and out are aligned rows of one type.
// A row reads at most max_cache_positions cells.
struct SelfAttention {
  Tensor q;
  Cache cache;
  CacheTable table;
  Tensor out;
};

inline constexpr int max_cache_positions = 512;

// As Program::cross_attention. q and out are aligned rows of one type. A back end meets the folded
// form only if it offers it.
struct CrossAttention {
  Tensor q;
  Memory memory;
  int layer = 0;
  Tensor slots;
  int run = 1;
  Tensor out;
};

// As Program::pick. `scores` is f32 rows; the others are dense.
struct Pick {
  Tensor scores, rules, masks, out;
  int k = 1;
};

using Operation = std::variant<gpu::Launch, Matmul, LogSpectrum, LayerNorm, Attention, CacheWrite,
                               SelfAttention, CrossAttention, Pick, RelativeAttention, Recode>;

// The launches of ops/copy, on which other operations build. Tensors have any strides.
gpu::Launch copying(Tensor from, Tensor to);
// to[indices[i]] = from[i] along the outermost of four axes, skipping negative indices.
gpu::Launch scattering(const Tensor& from, const Tensor& indices, const Tensor& to);
// For a write that the back end has not fused into the product before it.
gpu::Launch portable(const CacheWrite& op);

// The tensors that an operation touches, a Memory's included. One that is updated in place is in
// both lists.
struct Footprint {
  std::vector<Tensor> reads;
  std::vector<Tensor> writes;
};

Footprint footprint(const Operation& operation);
const char* name_of(const Operation& operation);

}  // namespace harken::kernels
