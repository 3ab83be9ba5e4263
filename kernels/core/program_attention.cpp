// Program's attention. `remember` and `attention_map` are lowered to simpler operations here.
#include "core/layout.h"
#include "core/recording.h"
#include "core/require.h"

namespace harken::kernels {
namespace {

void check_heads(const Recorder& recorder, const char* role, const Tensor& tensor) {
  require(tensor.columns() % head_width == 0, recorder.name(),
          "{} must be a multiple of {} wide, not {}", role, head_width, tensor.columns());
}

Tensor head_rows(Recorder& recorder, const char* role, const Tensor& tensor, int64_t width,
                 DType type) {
  const Tensor rows = recorder.rows(role, tensor);
  recorder.check_shape(role, rows, {-1, width});
  return recorder.aligned(role, rows, type);
}

Cache checked_cache(const Recorder& recorder, const Cache& cache) {
  const Cache checked{.keys = recorder.floats("the cache's keys", cache.keys),
                      .values = recorder.floats("the cache's values", cache.values)};
  recorder.check_shape("the cache's keys", cache.keys, {-1, -1});
  check_heads(recorder, "the cache", cache.keys);
  for (const Tensor& tensor : {checked.keys, checked.values}) {
    if (tensor.is_dense() && tensor.offset % 8 == 0 && tensor.type == cache.keys.type &&
        tensor.shape == cache.keys.shape) {
      continue;
    }
    refuse(
        recorder.name(),
        "the cache's keys, {}, and values, {}, must be alike, dense, and start at multiples of 8",
        describe(cache.keys), describe(cache.values));
  }
  const Shape shape{cache.keys.rows(), cache.keys.columns()};
  return {.keys = checked.keys.reshaped(shape), .values = checked.values.reshaped(shape)};
}

// The width of the memory's sequences.
int64_t checked_width(const Recorder& recorder, const Memory& memory, int layer) {
  require(memory != nullptr, recorder.name(), "memory is absent");
  require(layer >= 0 && layer < std::ssize(memory->spec.layers), recorder.name(),
          "the memory has {} layers, so no layer {}", memory->spec.layers.size(), layer);
  return memory->spec.layers[layer].key.columns;
}

// [slots, frames, n] as [slots, 1, frames, n]. An absent tensor stays absent.
Tensor one_head(const Tensor& bank) {
  return bank ? bank.reshaped({bank.size(0), 1, bank.rows(), bank.columns()}) : bank;
}

// Stores [clips, heads, frames, width] in a bank, which has peaks if it is rounded.
void store_slots(Recorder& recorder, const Tensor& from, const Tensor& slots, const Tensor& bank,
                 const Tensor& peaks) {
  if (!peaks) return recorder.append(scattering(from, slots, bank));
  recorder.append(Recode{recorder.aligned("sequences", from, DType::f16), bank, peaks, slots});
}

// The listed slots of a bank [slots, 1, frames, n], as [clips, frames, width].
Tensor gather_slots(Program& program, Recorder& recorder, const Tensor& slots, const Tensor& bank,
                    const Tensor& peaks) {
  if (!peaks) {
    const Tensor flat = bank.reshaped({bank.size(0), bank.rows() * bank.columns()});
    return program.gather(flat, slots).reshaped({slots.elements(), bank.rows(), bank.columns()});
  }
  Tensor values = recorder.scratch(DType::f16, {slots.elements(), bank.rows(), 4 * bank.columns()});
  recorder.append(Recode{one_head(values), bank, peaks, slots, false});
  return values;
}

// One head's keys in the listed slots of a cached memory, as [clips, frames, 64].
Tensor gather_keys(Program& program, Recorder& recorder, const MemoryState& memory, int layer,
                   int head, const Tensor& slots) {
  const Tensor& peaks = memory.key_peaks[layer];
  return gather_slots(program, recorder, slots, memory.keys[layer].slice(1, head, 1),
                      peaks ? peaks.slice(1, head, 1) : peaks);
}

}  // namespace

Tensor Program::attention(const Tensor& q, const Tensor& k, const Tensor& v) {
  Recorder recorder(*recording_, "attention");
  check_heads(recorder, "q", q);
  Attention attention{.q = recorder.aligned("q", q, q.type),
                      .k = recorder.aligned("k", k, q.type),
                      .v = recorder.aligned("v", v, q.type)};
  recorder.check_shape("q", q, {-1, -1, -1});
  recorder.check_shape("k", k, {q.shape[1], -1, q.columns()});
  recorder.check_shape("v", v, {q.shape[1], k.rows(), q.columns()});
  require(k.rows() > 0 || q.elements() == 0, recorder.name(), "k has 0 rows to attend to");
  attention.out = recorder.scratch(q.type, q.sizes());
  recorder.append(attention);
  return attention.out;
}

Tensor Program::relative_attention(const Tensor& qkv, const Tensor& bounds,
                                   const RelativePositions& relative) {
  Recorder recorder(*recording_, "relative_attention");
  const int64_t width = qkv.columns() / 3;
  const int64_t heads = relative.heads;
  require(
      heads > 0 && width > 0 && width % (8 * heads) == 0 && width <= widest_relative_head * heads,
      recorder.name(), "each of {} heads in {} columns must be a multiple of 8 wide, up to {}",
      heads, width, widest_relative_head);
  RelativeAttention attention{.qkv = head_rows(recorder, "qkv", qkv, 3 * width, qkv.type),
                              .positions = head_rows(recorder, "positions", relative.positions,
                                                     width, relative.positions.type),
                              .biases = recorder.dense("biases", relative.biases, DType::f32),
                              .heads = relative.heads};
  require(attention.positions.rows() % 2 == 1, recorder.name(),
          "positions must have an odd number of rows, not {}", attention.positions.rows());
  recorder.check_shape("biases", relative.biases, {2, width});
  attention.bounds = recorder.words("bounds", bounds, {attention.qkv.rows(), 2});
  attention.out = recorder.scratch(qkv.type, {attention.qkv.rows(), width});
  recorder.append(attention);
  return attention.out;
}

void Program::cache_write(const Cache& cache, const Tensor& k, const Tensor& v,
                          const Tensor& cells) {
  Recorder recorder(*recording_, "cache_write");
  CacheWrite write{.cache = checked_cache(recorder, cache)};
  write.k = head_rows(recorder, "k", k, cache.keys.columns(), k.type);
  write.v = head_rows(recorder, "v", v, cache.keys.columns(), k.type);
  recorder.check_shape("v", write.v, write.k.sizes());
  write.cells = recorder.words("cells", cells, {write.k.rows()});
  recorder.check_output("the cache's keys", cache.keys, {cache.values, k, v, cells});
  recorder.check_output("the cache's values", cache.values, {k, v, cells});
  if (write.k.rows() > 0) recorder.append(std::move(write));
}

Tensor Program::self_attention(const Tensor& q, const Cache& cache, const CacheTable& table) {
  Recorder recorder(*recording_, "self_attention");
  SelfAttention attention{.cache = checked_cache(recorder, cache)};
  attention.q = head_rows(recorder, "q", q, cache.keys.columns(), q.type);
  attention.table = {
      .table = recorder.words("table", table.table, {-1}),
      .starts = recorder.words("starts", table.starts, {attention.q.rows()}),
      .positions = recorder.words("positions", table.positions, {attention.q.rows()})};
  attention.out = recorder.scratch(q.type, attention.q.sizes());
  recorder.append(attention);
  return attention.out.reshaped(q.sizes());
}

void Program::remember(const Memory& memory, const Tensor& sequences, const Tensor& slots) {
  Recorder recorder(*recording_, "remember");
  const int64_t width = checked_width(recorder, memory, 0);
  const MemorySpec& spec = memory->spec;
  const Tensor x = recorder.floats("sequences", sequences);
  recorder.check_shape("sequences", x, {-1, spec.frames, width});
  const int64_t clips = x.shape[1];
  const Tensor indices = recorder.words("slots", slots, {clips});
  if (clips == 0) return;

  if (spec.form == MemoryForm::folded) {
    return store_slots(recorder, x.reshaped({clips, 1, spec.frames, width}), indices,
                       one_head(memory->sequences), one_head(memory->sequence_peaks));
  }
  const auto store = [&](const PackedMatrix& weights, const Tensor& bias, const Tensor& bank,
                         const Tensor& peaks) {
    const Tensor projected = recorder.linear(x, weights, {.bias = bias, .type = spec.type});
    const Tensor heads = projected.reshaped({clips, spec.frames, width / head_width, head_width});
    store_slots(recorder, heads.transposed(1, 2), indices, bank, peaks);
  };
  for (size_t layer = 0; layer < spec.layers.size(); ++layer) {
    store(spec.layers[layer].key, {}, memory->keys[layer], memory->key_peaks[layer]);
    store(spec.layers[layer].value, spec.layers[layer].value_bias, memory->values[layer],
          memory->value_peaks[layer]);
  }
}

Tensor Program::recall(const Memory& memory, const Tensor& slots) {
  Recorder recorder(*recording_, "recall");
  checked_width(recorder, memory, 0);
  require(memory->spec.form == MemoryForm::folded, recorder.name(),
          "only a folded memory keeps its sequences");
  return gather_slots(*this, recorder, recorder.words("slots", slots, {-1}),
                      one_head(memory->sequences), one_head(memory->sequence_peaks));
}

Tensor Program::cross_attention(const Tensor& q, const Memory& memory, int layer,
                                const Tensor& slots, int run) {
  Recorder recorder(*recording_, "cross_attention");
  const int64_t width = checked_width(recorder, memory, layer);
  require(run >= 1, recorder.name(), "run must be positive, not {}", run);
  CrossAttention attention{.q = head_rows(recorder, "q", q, width, q.type),
                           .memory = memory,
                           .layer = layer,
                           .run = run};
  attention.slots = recorder.words("slots", slots, {attention.q.rows()});
  attention.out = recorder.scratch(q.type, attention.q.sizes());
  recorder.append(attention);
  return attention.out.reshaped(q.sizes());
}

void Program::attention_map(const Tensor& q, const Memory& memory, int layer, const Tensor& slot,
                            std::span<const int> heads, const Tensor& out) {
  Recorder recorder(*recording_, "attention_map");
  const int64_t width = checked_width(recorder, memory, layer);
  const MemorySpec& spec = memory->spec;
  const Tensor queries = recorder.rows("q", q);
  recorder.check_shape("q", queries, {-1, width});
  const Shape shape{std::ssize(heads), queries.rows(), spec.frames};
  recorder.check_shape("out", recorder.floats("out", out), shape);
  recorder.check_output("out", out, {q, slot});
  const Tensor slots = recorder.words("slot", slot, {-1});
  require(slots.elements() > 0, recorder.name(), "slot is empty");
  for (const int head : heads) {
    require(head >= 0 && head < width / head_width, recorder.name(),
            "there are {} heads, so no head {}", width / head_width, head);
  }
  if (out.elements() == 0) return;

  const Tensor index = slots.slice(0, 0, 1);
  Tensor projected;
  if (spec.form == MemoryForm::folded) {
    projected = recorder.linear(recall(memory, index).select(0, 0), spec.layers[layer].key,
                                {.type = spec.type});
  }
  for (int64_t i = 0; i < std::ssize(heads); ++i) {
    const int64_t first = heads[i] * head_width;
    const Tensor keys =
        projected ? projected.slice(1, first, head_width)
                  : gather_keys(*this, recorder, *memory, layer, heads[i], index).select(0, 0);
    recorder.matmul(queries.slice(1, first, head_width), keys.transposed(),
                    {.out = out.reshaped(shape).select(0, i)});
  }
}

}  // namespace harken::kernels
