// Packed weights, as panels.glsl reads them.
#pragma once

#include "gpu/panels.h"
#include "vulkan/launch.h"

namespace harken::kernels::vulkan {

inline constexpr int64_t panel_width = 64;

// Any tile of 64 columns is a single run of memory. Scales serve 32 columns, whatever the group.
inline gpu::PanelShape panel_shape(const HostMatrix& matrix) {
  return {.height = matrix.rows,
          .columns = round_up(matrix.columns, panel_width),
          .line_columns = panel_width,
          .pair_columns = matrix.group == 0 ? 0 : 32,
          .line_pairs = 2};
}

// These give the shader its buffer and its constants, and return the Matrix to read it by.
inline Words bind_weights(Launch& launch, const Tensor& rows) {
  launch.reads("b", rows).set({{"FORMAT", 0}, {"GROUP_SCALES", false}});
  return matrix_of(rows);
}

inline Words bind_weights(Launch& launch, const Panels& weights) {
  const gpu::DevicePanels& panels = gpu::on_device(weights);
  const Panels::Format& format = panels.format();
  launch.reads("b",
               Tensor::over(panels.buffer, DType::f32, {static_cast<int64_t>(panels.bytes() / 4)}));
  launch.set({{"FORMAT", traits_of(format.format).bits}, {"GROUP_SCALES", format.group != 0}});
  return {panels.value_bytes / 4, format.rows, 0};
}

}  // namespace harken::kernels::vulkan
