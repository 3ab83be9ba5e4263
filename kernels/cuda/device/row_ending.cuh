// The epilogue of products with few rows, one output at a time.
#pragma once

#include "cuda/device/elements.cuh"

namespace harken::kernels::cuda {

// What one output needs besides its sum. It is loaded early, to be there when the sum is.
class RowEnding {
 public:
  INLINE RowEnding(const Ending& ending, const CacheMirror& mirror)
      : ending_(ending), mirror_(mirror) {}

  INLINE void prefetch_bias(int column) const {
    if (ending_.bias.data != nullptr)
      prefetch(static_cast<const float*>(ending_.bias.data) + column);
  }

  INLINE void load(int row, int column) {
    if (ending_.bias.data != nullptr) bias_ = static_cast<const float*>(ending_.bias.data)[column];
    if (ending_.add.data != nullptr) add_ = row_of<const float>(ending_.add, row)[column];
    if (mirror_.cells != nullptr) cell_ = mirror_.cells[row];
  }

  INLINE void finish(int row, int column, float sum) const {
    float value = sum + bias_;
    if (ending_.activation == Activation::gelu) {
      value = quick_gelu(value);
    } else if (ending_.activation != Activation::none) {
      value = gate(ending_.activation, value);
    }
    value += add_;
    store(ending_.out, row * ending_.out.strides[2] + column, value);
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const int at = column - mirror_.first_columns[i];
      if (cell_ >= 0 && at >= 0 && at < mirror_.width) {
        mirror_.caches[i][int64_t{cell_} * mirror_.width + at] =
            __half_as_ushort(__float2half_rn(value));
      }
    }
  }

 private:
  const Ending& ending_;
  const CacheMirror& mirror_;
  float bias_ = 0, add_ = 0;
  int cell_ = -1;
};

}  // namespace harken::kernels::cuda
