#include <algorithm>

#include "core/parallel.h"
#include "reference/reference.h"

namespace harken::kernels::reference {

void run(const RelativeAttention& op) {
  const int64_t width = op.out.columns();
  const int64_t head = op.head();
  const std::vector<float> qkv = values_of(op.qkv);
  const std::vector<float> positions = values_of(op.positions);
  const std::vector<float> biases = values_of(op.biases);
  for (int64_t row = 0; row < op.out.rows(); ++row) {
    const auto [first, end] = sequence_of(op.bounds, row);
    check_index("relative_attention", end - first, op.reach() + 1);
  }
  parallel_runs(op.out.rows() * op.heads, op.reach() * head, [&](int64_t begin, int64_t stop) {
    for (int64_t task = begin; task < stop; ++task) {
      const int64_t row = task / op.heads;
      const int64_t column = task % op.heads * head;
      const auto [first, end] = sequence_of(op.bounds, row);
      const float* q = &qkv[(3 * width * row) + column];
      std::vector<double> scores;
      for (int64_t key = first; key < end; ++key) {
        const float* k = &qkv[(3 * width * key) + width + column];
        const float* r = &positions[((op.reach() - 1 + key - row) * width) + column];
        scores.push_back((dot(q, k, head) + dot(&biases[column], k, head) + dot(q, r, head) +
                          dot(&biases[width + column], r, head)) /
                         std::sqrt(static_cast<double>(head)));
      }
      const double top = scores.empty() ? 0 : std::ranges::max(scores);
      double total = 0;
      for (double& score : scores) total += score = std::exp(score - top);
      for (int64_t c = column; c < column + head; ++c) {
        double sum = 0;
        for (int64_t key = first; key < end; ++key)
          sum += scores[key - first] / total * qkv[(3 * width * key) + (2 * width) + c];
        store(op.out, {0, 0, row, c}, sum);
      }
    }
  });
}

}  // namespace harken::kernels::reference
