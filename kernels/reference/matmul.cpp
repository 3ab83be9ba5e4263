#include <algorithm>

#include "core/parallel.h"
#include "reference/reference.h"

namespace harken::kernels::reference {
namespace {

// Columns `first` onwards of the second operand, one after another.
std::vector<float> columns_of_b(const Matmul& op, const Index& batch, int64_t first,
                                int64_t count) {
  if (!op.weights) {
    const Tensor b = four_axes(op.b).select(0, batch[0]).select(0, batch[1]);
    return values_of(b.slice(1, first, count).transposed());
  }
  const int64_t depth = op.a.columns();
  std::vector<float> values(count * depth);
  for (int64_t i = 0; i < count; ++i) {
    host_panels(*op.weights).matrix.decode_row(first + i, std::span(values).subspan(i * depth));
  }
  return values;
}

}  // namespace

double dot(const float* a, const float* b, int64_t count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(8)
  for (int64_t i = 0; i < count; ++i) sum += double{a[i]} * b[i];
  return sum;
}

void run(const Matmul& op) {
  const int64_t depth = op.a.columns();
  for_each_index({op.out.shape[0], op.out.shape[1], 1, 1}, [&](const Index& batch) {
    const std::vector<float> a = values_of(four_axes(op.a).select(0, batch[0]).select(0, batch[1]));
    parallel_runs(op.out.columns(), op.out.rows() * depth, [&](int64_t begin, int64_t end) {
      constexpr int64_t cached_columns = 16;
      for (int64_t first = begin; first < end; first += cached_columns) {
        const int64_t count = std::min(cached_columns, end - first);
        const std::vector<float> b = columns_of_b(op, batch, first, count);
        for_each_index({1, 1, op.out.rows(), count}, [&](const Index& tile) {
          const Index at{batch[0], batch[1], tile[2], first + tile[3]};
          const double sum =
              dot(a.data() + (tile[2] * depth), b.data() + (tile[3] * depth), depth) +
              load(op.bias, at);
          store(op.out, at, activate(op.activation, sum) + load(op.add, at));
        });
      }
    });
  });
}

}  // namespace harken::kernels::reference
