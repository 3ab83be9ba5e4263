#include "reference/reference.h"

namespace harken::kernels::reference {

// The definition below has no use for them.
void column_moments(const gpu::Launch& /*op*/) {}

void standardise(const gpu::Launch& op) {
  const Tensor &x = op.get("x"), &result = op.get("result");
  for (int64_t column = 0; column < x.columns(); ++column) {
    double mean = 0, deviation = 0;
    for (int64_t row = 0; row < x.rows(); ++row) {
      const auto [first, end] = sequence_of(op.get("bounds"), row);
      const auto value = [&](int64_t of) { return double{load(x, {0, 0, of, column})}; };
      const auto count = static_cast<double>(end - first);
      if (row == first && count > 1) {
        double sum = 0, squares = 0;
        for (int64_t i = first; i < end; ++i) sum += value(i);
        mean = sum / count;
        for (int64_t i = first; i < end; ++i) squares += (value(i) - mean) * (value(i) - mean);
        deviation = std::sqrt(squares / (count - 1));
      }
      store(result, {0, 0, row, column},
            count > 1 ? (value(row) - mean) / (deviation + op.get<float>("epsilon")) : 0);
    }
  }
}

}  // namespace harken::kernels::reference
