// The order in which GPUs keep packed weights.
//
// Each row is padded with zeros and cut into lines. A panel holds some rows as [line][row], so that
// threads which take neighbouring rows read neighbouring addresses. int8 is stored plus 128. After
// the values come the scales and offsets: a pair of f32 for each row, or else pairs of f16 that are
// cut into lines and panels as the values are.
#pragma once

#include "core/operations.h"

namespace harken::kernels::gpu {

struct PanelShape {
  int64_t height;        // The rows in a panel: a multiple of 32, or all of them.
  int64_t columns;       // In a padded row.
  int64_t line_columns;  // In a line of values.
  int64_t pair_columns;  // That one pair of f16 serves; 0 where scales are for whole rows.
  int64_t line_pairs;    // In a line of those.

  [[nodiscard]] int64_t lines() const { return columns / line_columns; }
  // The words of scales and offsets that a quantised row has.
  [[nodiscard]] int64_t row_terms() const {
    return pair_columns == 0 ? 2 : ceil_div(columns, pair_columns);
  }
};

// Writes one row's scales and offsets.
void write_terms(const HostMatrix& matrix, int64_t pair_columns, int64_t row, uint32_t* to);

class DevicePanels final : public Panels {
 public:
  // The back end then gives it a buffer of bytes(), filled by `write`.
  DevicePanels(const HostMatrix& matrix, const PanelShape& shape);

  [[nodiscard]] size_t bytes() const override { return bytes_; }
  [[nodiscard]] Tensor tiles() const override;
  void write(const HostMatrix& matrix, std::byte* to) const;

  PanelShape shape;
  size_t value_bytes;  // Where the scales start.
  std::shared_ptr<Buffer> buffer;

 private:
  size_t bytes_;
};

inline const DevicePanels& on_device(const Panels& panels) {
  return static_cast<const DevicePanels&>(panels);
}

}  // namespace harken::kernels::gpu
