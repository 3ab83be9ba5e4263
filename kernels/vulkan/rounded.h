// Operands of 8-bit products on matrix units, as round_turned.comp makes them.
#pragma once

#include "core/operations.h"
#include "vulkan/adapter.h"
#include "vulkan/launch.h"

namespace harken::kernels::vulkan {

inline constexpr int64_t turned_run = 128;
// A work-group keeps a whole row in registers.
inline constexpr int64_t most_turned_columns = 16384;

// The word at which an operand's scales start, and its whole size.
inline int64_t scales_word(int64_t rows, int64_t columns) {
  return rows * round_up(columns, turned_run) / 4;
}
inline size_t turned_bytes(int64_t rows, int64_t columns) {
  return 4 * (scales_word(rows, columns) + round_up(rows, 4));
}

// What Backend::pack_rounded gives.
class RoundedPanels final : public Panels {
 public:
  RoundedPanels(const HostMatrix& matrix, std::shared_ptr<Buffer> buffer)
      : Panels(Format{.format = WeightFormat::int8,
                      .rows = matrix.rows,
                      .columns = matrix.columns,
                      .rounding = Rounding::int8}),
        buffer_(std::move(buffer)) {}

  [[nodiscard]] size_t bytes() const override { return buffer_->bytes(); }
  [[nodiscard]] Tensor tiles() const override { return {}; }
  [[nodiscard]] Tensor words() const {
    return Tensor::over(buffer_, DType::f32, {static_cast<int64_t>(bytes() / 4)});
  }

 private:
  std::shared_ptr<Buffer> buffer_;
};

inline bool is_rounded(const Matmul& op) {
  return op.weights && op.weights->format().rounding != Rounding::none;
}

// Fills `to` from ordinary panels.
Launch round_weights(const Capabilities& can, const Panels& from, const RoundedPanels& to);
// Leaves `x` in the workspace, after `norm` if that has tensors.
Launch round_inputs(const Capabilities& can, const Tensor& x, const Norm& norm);

}  // namespace harken::kernels::vulkan
