// Weights on the device. They stay row-major, which suits every kernel here, with padded rows.
#pragma once

#include "core/operations.h"
#include "cuda/device/parameters.h"
#include "cuda/uploader.h"

namespace harken::kernels::cuda {

class DevicePanels final : public Panels {
 public:
  // Ones that are `passing` are good only until the upload ends.
  DevicePanels(Uploader::Upload& upload, const HostMatrix& matrix, bool passing = false);

  [[nodiscard]] size_t bytes() const override { return buffer_->bytes(); }
  [[nodiscard]] const Weights& weights() const { return weights_; }
  [[nodiscard]] const Buffer& buffer() const { return *buffer_; }

  [[nodiscard]] Tensor tiles() const override;
  // Their one tile, as [rows, columns].
  [[nodiscard]] Tensor tensor() const { return tiles().select(0, 0).select(0, 0); }

 private:
  std::shared_ptr<DeviceBuffer> buffer_;
  Weights weights_;
};

inline const DevicePanels& on_device(const Panels& panels) {
  return static_cast<const DevicePanels&>(panels);
}

// An operand of an 8-bit product, as device/rounding.cu leaves it.
struct RoundedRows {
  Tensor levels;  // [.., rows, n]: two to an f16 element, and padded to whole runs.
  Tensor scales;  // f32 [.., rows, 1]
};

// What Backend::pack_rounded gives. Only tiled products read it.
class RoundedPanels final : public Panels {
 public:
  // Leaves its memory to be filled.
  RoundedPanels(Uploader::Upload& upload, const HostMatrix& matrix, Rounding rounding);

  [[nodiscard]] size_t bytes() const override { return rows_.levels.buffer->bytes(); }
  [[nodiscard]] Tensor tiles() const override { return {}; }
  [[nodiscard]] const RoundedRows& rows() const { return rows_; }

 private:
  RoundedRows rows_;
};

inline Rounding rounding_of(const Matmul& op) {
  return op.weights ? op.weights->format().rounding : Rounding::none;
}

// How many f16 elements hold the levels of a row.
inline int64_t rounded_pairs(int64_t columns) { return round_up(columns, rotated_run) / 2; }

// The projections of a layer in the folded form, as f16 [width, width].
struct DeviceFolding final : Folding {
  Tensor keys;    // Transposed.
  Tensor values;  // The layer's own panels where they are f16.
  size_t own_bytes = 0;

  [[nodiscard]] size_t bytes() const override { return own_bytes; }
};

}  // namespace harken::kernels::cuda
