// The shapes of the product kernels, and which of them suits a product.
#pragma once

#include <string>
#include <vector>

#include "core/operations.h"
#include "vulkan/adapter.h"
#include "vulkan/launch.h"

namespace harken::kernels::vulkan {

// One product kernel, fitted to an operation.
struct Tile {
  std::string name;
  Shader shader{};
  uint32_t threads = 0;
  uint32_t rows = 0;  // Of the outputs that a work-group owns.
  uint32_t columns = 0;
  uint32_t shared_bytes = 0;
  uint32_t rounded_bytes = 0;    // Of those, what holds its rows rounded to bytes.
  uint32_t step = 0;             // How much of K it takes at a time.
  bool favours_nvidia = false;   // It counts on 255 registers a thread, or on subgroups of 32.
  std::vector<Named> constants;  // Those that its shader has beyond product.glsl's.

  [[nodiscard]] bool on_units() const {
    return shader == Shader::matmul_coopmat || shader == Shader::matmul_levels;
  }
  [[nodiscard]] bool streams() const {
    return shader == Shader::matmul_streamed || shader == Shader::matmul_streamed_dots;
  }
  [[nodiscard]] Precision precision() const;
  [[nodiscard]] int64_t groups(const Matmul& op) const;
};

// The size of what round_rows.comp makes of `a`.
size_t rounded_bytes(const Tensor& a);

// Those that the device can run, the default first.
std::vector<Tile> tiles_for(const Capabilities& can, const Matmul& op);

}  // namespace harken::kernels::vulkan
