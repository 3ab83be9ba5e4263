#include "reference/reference.h"

namespace harken::kernels::reference {

void run(const LayerNorm& op) {
  const int64_t width = op.x.columns();
  for (int64_t row = 0; row < op.x.rows(); ++row) {
    const std::vector<float> x = values_of(op.x.select(0, row));
    double mean = 0;
    for (const float value : x) mean += value;
    mean /= static_cast<double>(width);
    double squares = 0;
    for (const float value : x) squares += (value - mean) * (value - mean);
    const double deviation = std::sqrt((squares / static_cast<double>(width)) + op.norm.epsilon);
    for (int64_t c = 0; c < width; ++c) {
      const double gain = load(op.norm.gain, {0, 0, 0, c});
      store(op.out, {0, 0, row, c},
            ((x[c] - mean) / deviation * gain) + load(op.norm.bias, {0, 0, 0, c}));
    }
  }
}

}  // namespace harken::kernels::reference
