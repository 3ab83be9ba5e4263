#include <algorithm>

#include "core/parallel.h"
#include "reference/reference.h"

namespace harken::kernels::reference {
namespace {

using Values = std::vector<float>;

// softmax(query keys^T / 8) values, where keys and values have rows as long as the query.
Values attend(const Values& query, const Values& keys, const Values& values) {
  const auto width = std::ssize(query);
  std::vector<double> scores(keys.size() / width);
  for (size_t i = 0; i < scores.size(); ++i) {
    scores[i] = dot(query.data(), &keys[i * width], width) / std::sqrt(double{head_width});
  }
  const double best = *std::max_element(scores.begin(), scores.end());
  double total = 0;
  std::vector<double> sums(width);
  for (size_t i = 0; i < scores.size(); ++i) {
    const double weight = std::exp(scores[i] - best);
    total += weight;
    for (int64_t c = 0; c < width; ++c) sums[c] += weight * values[(i * width) + c];
  }
  Values result(width);
  for (int64_t c = 0; c < width; ++c) result[c] = static_cast<float>(sums[c] / total);
  return result;
}

Tensor head_of(const Tensor& tensor, int64_t head) {
  return tensor.slice(-1, head * head_width, head_width);
}

void store_row(const Tensor& row, const Values& values) {
  for (int64_t c = 0; c < row.columns(); ++c) store(row, {0, 0, 0, c}, values[c]);
}

// The rows of a projection that belong to one head.
Values head_weights(const PackedMatrix& matrix, int64_t head) {
  Values weights(head_width * matrix.columns);
  for (int64_t i = 0; i < head_width; ++i) {
    int64_t row = (head * head_width) + i;
    auto band = matrix.bands.begin();
    for (; row >= (*band)->format().rows; ++band) row -= (*band)->format().rows;
    host_panels(**band).matrix.decode_row(row, std::span(weights).subspan(i * matrix.columns));
  }
  return weights;
}

// With X the sequence, the scores are (q Wk) X^T and the result is (p X) Wv^T + bias.
Values attend_folded(const Values& query, const Values& sequence, const MemoryLayer& layer,
                     int64_t head) {
  const int64_t width = layer.key.columns;
  const Values key = head_weights(layer.key, head);
  Values wide(width);
  for (int64_t c = 0; c < width; ++c) {
    double sum = 0;
    for (int64_t i = 0; i < head_width; ++i) sum += double{query[i]} * key[(i * width) + c];
    wide[c] = static_cast<float>(sum);
  }
  const Values mixed = attend(wide, sequence, sequence);
  const Values value = head_weights(layer.value, head);
  Values result = values_of(head_of(layer.value_bias, head));
  for (int64_t i = 0; i < head_width; ++i) {
    result[i] = static_cast<float>(result[i] + dot(mixed.data(), &value[i * width], width));
  }
  return result;
}

// All rows of one head. What a slot holds is read once for each run of rows.
void cross_attend(const CrossAttention& op, int64_t head) {
  const MemoryState& memory = *op.memory;
  const bool folded = memory.spec.form == MemoryForm::folded;
  int32_t loaded = -1;
  Values keys;
  Values values;
  for (int64_t row = 0; row < op.q.rows(); ++row) {
    const int32_t slot = index_at(op.slots, row);
    const Tensor out = head_of(op.out.select(0, row), head);
    if (slot < 0) {
      store_row(out, Values(head_width));
      continue;
    }
    check_index("cross_attention", slot, memory.spec.slots);
    const auto read = [&](const Tensor& bank, const Tensor& peaks) {
      const auto part = [&](const Tensor& all) {
        return folded ? all.select(0, slot) : all.select(0, slot).select(0, head);
      };
      return values_of(part(bank), peaks ? part(peaks) : peaks);
    };
    if (slot != loaded && folded) {
      keys = read(memory.sequences, memory.sequence_peaks);
    } else if (slot != loaded) {
      keys = read(memory.keys[op.layer], memory.key_peaks[op.layer]);
      values = read(memory.values[op.layer], memory.value_peaks[op.layer]);
    }
    loaded = slot;
    const Values query = values_of(head_of(op.q.select(0, row), head));
    store_row(out, folded ? attend_folded(query, keys, memory.spec.layers[op.layer], head)
                          : attend(query, keys, values));
  }
}

// One head of the cells that a row reads.
Values cached_rows(const Tensor& cache, const CacheTable& table, int64_t row, int64_t head) {
  const int32_t start = index_at(table.starts, row);
  const int32_t last = index_at(table.positions, row);
  check_index("self_attention", last, max_cache_positions);
  check_index("self_attention", int64_t{start} + last, table.table.elements());
  Values values;
  for (int32_t position = 0; position <= last; ++position) {
    const int32_t cell = index_at(table.table, start + position);
    check_index("self_attention", cell, cache.rows());
    for (int64_t c = 0; c < head_width; ++c) {
      values.push_back(load(cache, {0, 0, cell, (head * head_width) + c}));
    }
  }
  return values;
}

}  // namespace

void run(const Attention& op) {
  const int64_t heads = op.q.columns() / head_width;
  const int64_t cost = op.q.rows() * op.k.rows() * head_width;
  parallel_runs(op.q.shape[1] * heads, cost, [&](int64_t begin, int64_t end) {
    for (int64_t item = begin; item < end; ++item) {
      const auto part = [&](const Tensor& tensor) {
        return head_of(four_axes(tensor).select(0, 0).select(0, item / heads), item % heads);
      };
      const Values keys = values_of(part(op.k));
      const Values values = values_of(part(op.v));
      for (int64_t row = 0; row < op.q.rows(); ++row) {
        store_row(part(op.out).select(0, row),
                  attend(values_of(part(op.q).select(0, row)), keys, values));
      }
    }
  });
}

void run(const SelfAttention& op) {
  const int64_t heads = op.q.columns() / head_width;
  parallel_runs(op.q.rows() * heads, 256 * head_width, [&](int64_t begin, int64_t end) {
    for (int64_t item = begin; item < end; ++item) {
      const int64_t row = item / heads;
      const int64_t head = item % heads;
      Values result(head_width);
      if (index_at(op.table.starts, row) >= 0) {
        result = attend(values_of(head_of(op.q.select(0, row), head)),
                        cached_rows(op.cache.keys, op.table, row, head),
                        cached_rows(op.cache.values, op.table, row, head));
      }
      store_row(head_of(op.out.select(0, row), head), result);
    }
  });
}

void run(const CrossAttention& op) {
  const int64_t cost = 8 * op.q.rows() * op.memory->spec.frames * head_width;
  parallel_runs(op.q.columns() / head_width, cost, [&](int64_t begin, int64_t end) {
    for (int64_t head = begin; head < end; ++head) cross_attend(op, head);
  });
}

}  // namespace harken::kernels::reference
