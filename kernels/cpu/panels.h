// A weight matrix cut into panels of `width` outputs, each stored whole and in the order in which
// a tile reads it:
//   f32, f16   [column][output]
//   int8       [column / 4][output][4], with the tier's bias added
//   int4       [column / 4][output % (width / 2)][4], the panel's second half in the high nibbles
// Group scales are f16, [group][scale, then any offset][output]. Those of whole rows are f32.
// Missing outputs and columns are zeros.
#pragma once

#include <span>
#include <vector>

#include "core/operations.h"
#include "cpu/storage.h"
#include "cpu/tier.h"

namespace harken::kernels::cpu {

// Names the layout of int8 panels on a tier. Files keep it, so another layout needs another number.
inline int order_of(const Tier& tier) {
  return (1000 * tier.floats.panel) + tier.integers.weight_bias;
}
// Whether the matrix's panels are only its bytes in another order.
inline bool fills_panels(const HostMatrix& matrix, const Tier& tier) {
  return matrix.format == WeightFormat::int8 && matrix.group == 0 &&
         matrix.rows % tier.floats.panel == 0 && matrix.columns % max_group == 0;
}

class HostPanels : public Panels {
 public:
  HostPanels(const HostMatrix& matrix, const Tier& tier, Slabs& slabs);

  [[nodiscard]] size_t bytes() const override;
  [[nodiscard]] Tensor tiles() const override;
  [[nodiscard]] bool quantised() const { return traits_of(format().format).quantised; }
  // The columns, with padding.
  [[nodiscard]] int64_t depth() const { return depth_; }
  [[nodiscard]] std::byte* data(int64_t panel, int64_t column) const {
    return memory_->data() + panel * panel_bytes_ + column * column_bytes_;
  }
  [[nodiscard]] std::span<const std::byte> memory() const {
    return {memory_->data(), memory_->bytes()};
  }
  [[nodiscard]] QuantisedWeights weights(int64_t panel, int64_t column) const;
  // Null where the matrix has none.
  [[nodiscard]] const float* row_scales(int64_t panel) const { return at(row_scales_, panel); }
  [[nodiscard]] const float* row_offsets(int64_t panel) const { return at(row_offsets_, panel); }

  void decode(int64_t row, int64_t first_column, int64_t count, float* out) const;

 private:
  [[nodiscard]] const float* at(const std::vector<float>& by_row, int64_t panel) const {
    return by_row.empty() ? nullptr : &by_row[panel * width_];
  }
  [[nodiscard]] uint16_t* group_scales(int64_t panel, int64_t group) const;
  void pack_panel(const HostMatrix& matrix, int64_t panel);
  void pack_group_scales(const HostMatrix& matrix, int64_t panel, const FloatKernels& kernels);
  [[nodiscard]] float code_at(int64_t panel, int output, int64_t column) const;

  int width_;
  int bias_;
  int64_t panels_;
  int64_t depth_;
  int64_t column_bytes_;
  int64_t panel_bytes_;
  std::shared_ptr<HostBuffer> memory_;
  std::vector<float> row_scales_;
  std::vector<float> row_offsets_;
};

inline const HostPanels& host(const Panels& panels) {
  return static_cast<const HostPanels&>(panels);
}

}  // namespace harken::kernels::cpu
