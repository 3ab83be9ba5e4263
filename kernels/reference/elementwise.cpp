// The operations that move values or treat each alone, and layer normalisation.
#include "reference/reference.h"

namespace harken::kernels::reference {
namespace {

float repeated(const Tensor& pattern, Index at) {
  for (int axis = 0; axis < 4; ++axis) at[axis] %= pattern.shape[axis];
  return load(pattern, at);
}

}  // namespace

void run(const Copy& op) {
  for_each_index(op.to.shape, [&](const Index& at) { store(op.to, at, load(op.from, at)); });
}

void run(const Scatter& op) {
  for (int64_t i = 0; i < op.from.shape[0]; ++i) {
    const int32_t target = index_at(op.indices, i);
    if (target < 0) continue;
    check_index("scatter", target, op.to.shape[0]);
    run(Copy{.from = four_axes(op.from).select(0, i), .to = four_axes(op.to).select(0, target)});
  }
}

void run(const CacheWrite& op) {
  for (int64_t row = 0; row < op.k.rows(); ++row) {
    const int32_t cell = index_at(op.cells, row);
    if (cell < 0) continue;
    check_index("cache_write", cell, op.cache.keys.rows());
    run(Copy{.from = op.k.select(0, row), .to = op.cache.keys.select(0, cell)});
    run(Copy{.from = op.v.select(0, row), .to = op.cache.values.select(0, cell)});
  }
}

void run(const AddRepeat& op) {
  for_each_index(op.x.shape, [&](const Index& at) {
    const double addend = double{repeated(op.pattern, at)} + load(op.residual, at);
    const double value = (load(op.x, at) + addend) * op.scale;
    store(op.x, at, op.gelu ? gelu(value) : value);
  });
}

void run(const FmaRepeat& op) {
  for_each_index(op.x.shape, [&](const Index& at) {
    const float product = load(op.x, at) * repeated(op.mul, at);
    store(op.x, at, product + repeated(op.add, at));
  });
}

void run(const Unfold& op) {
  const int64_t channels = op.x.columns();
  for_each_index(op.out.shape, [&](const Index& at) {
    const int64_t row = (at[2] * op.stride) + (at[3] / channels) - (op.taps / 2);
    const bool inside = row >= 0 && row < op.x.rows();
    store(op.out, at, inside ? load(op.x, {0, at[1], row, at[3] % channels}) : 0);
  });
}

void run(const Gather& op) {
  const int64_t rows = op.weights ? op.weights->format().rows : op.table.rows();
  for (int64_t r = 0; r < op.out.rows(); ++r) {
    const int64_t row = index_at(op.indices, r) - op.first_row;
    std::vector<float> values(op.out.columns());
    if (row >= 0 && row < rows) {
      if (op.weights) {
        host_panels(*op.weights).matrix.decode_row(row, values);
      } else {
        values = values_of(op.table.select(0, row));
      }
    }
    for (int64_t c = 0; c < op.out.columns(); ++c) {
      store(op.out, {0, 0, r, c}, double{values[c]} + load(op.add, {0, 0, r, c}));
    }
  }
}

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
