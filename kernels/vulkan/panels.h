// Packed weights.
//
// A matrix is cut into panels 64 columns wide, the last padded with zeros. Each panel is row-major
// and they follow one another, so that any tile of one is a single run of memory. int8 values are
// stored plus 128. Scales come after the values: an f32 scale and offset for each row, or an f16
// pair for every 32 columns, in the order of the values.
#pragma once

#include "core/operations.h"
#include "vulkan/launch.h"

namespace harken::kernels::vulkan {

inline constexpr int64_t panel_width = 64;

size_t panel_bytes(const HostMatrix& matrix);  // A multiple of 256.
void write_panels(const HostMatrix& matrix, std::span<std::byte> out);

class DevicePanels : public Panels {
 public:
  DevicePanels(const HostMatrix& matrix, std::shared_ptr<Buffer> buffer);
  [[nodiscard]] size_t bytes() const override { return buffer_->bytes(); }
  // All its memory as one row; f32 or f16 panels have that type.
  [[nodiscard]] Tensor storage() const;

 private:
  std::shared_ptr<Buffer> buffer_;
};

// A weight matrix as panels.glsl reads it: `panels`, or else `strided` with one row per output.
class Weights {
 public:
  Weights(const std::shared_ptr<const Panels>& panels, Tensor strided);

  [[nodiscard]] const Tensor& tensor() const { return tensor_; }
  // The octets in the widest load.
  [[nodiscard]] uint32_t piece_octets() const;
  // Appends its two specialisation constants, and its Matrix.
  void describe(Launch& launch) const;

 private:
  const Panels* panels_;
  Tensor tensor_;
};

}  // namespace harken::kernels::vulkan
