#include "vulkan/panels.h"

#include <algorithm>
#include <cstring>

#include "core/layout.h"
#include "core/parallel.h"
#include "harken/kernels/half.h"

namespace harken::kernels::vulkan {
namespace {

constexpr int64_t scaled_columns = 32;
constexpr size_t scale_bytes = 8;  // For a row, or with groups for a row of a panel.

// The bytes in a row of one panel.
size_t line_bytes(WeightFormat format) { return (panel_width * 4) >> static_cast<int>(format); }

size_t value_bytes(WeightFormat format, int64_t rows, int64_t columns) {
  return divide_up(columns, panel_width) * rows * line_bytes(format);
}

void write_values(const HostMatrix& matrix, int64_t row, int64_t panel, std::byte* out) {
  const size_t size = line_bytes(matrix.format);
  const size_t row_bytes = matrix.row_bytes();
  std::array<std::byte, panel_width * 4> line;
  const size_t present = matrix.data.empty() ? 0 : std::min(size, row_bytes - (panel * size));
  if (present > 0)
    std::memcpy(line.data(), &matrix.data[(row * row_bytes) + (panel * size)], present);
  std::memset(line.data() + present, 0, size - present);
  if (matrix.format == WeightFormat::int8) {
    for (int64_t i = 0; i < panel_width; ++i) line[i] ^= std::byte{0x80};
  }
  std::memcpy(out + (((panel * matrix.rows) + row) * size), line.data(), size);
}

void write_scales(const HostMatrix& matrix, int64_t row, int64_t panel, std::byte* out) {
  const auto offset = [&](int64_t at) { return matrix.offsets.empty() ? 0 : matrix.offsets[at]; };
  if (matrix.group == 0) {
    const std::array pair{matrix.scales[row], offset(row)};
    if (panel == 0) std::memcpy(out + (row * scale_bytes), pair.data(), scale_bytes);
    return;
  }
  std::array<uint16_t, 4> pairs{};
  for (int64_t half = 0; half < 2; ++half) {
    const int64_t column = (panel * panel_width) + (half * scaled_columns);
    if (column >= matrix.columns) break;
    const int64_t at = (row * matrix.groups()) + (column / matrix.group);
    pairs[2 * half] = to_half(matrix.scales[at]);
    pairs[(2 * half) + 1] = to_half(offset(at));
  }
  std::memcpy(out + (((panel * matrix.rows) + row) * scale_bytes), pairs.data(), scale_bytes);
}

}  // namespace

size_t panel_bytes(const HostMatrix& matrix) {
  const int64_t lines =
      matrix.rows * (matrix.group == 0 ? 1 : divide_up(matrix.columns, panel_width));
  return padded_bytes(value_bytes(matrix.format, matrix.rows, matrix.columns) +
                      (matrix.quantised() ? lines * scale_bytes : 0));
}

void write_panels(const HostMatrix& matrix, std::span<std::byte> out) {
  std::byte* scales = out.data() + value_bytes(matrix.format, matrix.rows, matrix.columns);
  constexpr int64_t strip = 32;  // Rows at a time, which keeps both sides in long runs.
  parallel_runs(matrix.rows, matrix.columns, [&](int64_t begin, int64_t end) {
    for (int64_t first = begin; first < end; first += strip) {
      for (int64_t panel = 0; panel * panel_width < matrix.columns; ++panel) {
        for (int64_t row = first; row < std::min(first + strip, end); ++row) {
          write_values(matrix, row, panel, out.data());
          if (matrix.quantised()) write_scales(matrix, row, panel, scales);
        }
      }
    }
  });
}

DevicePanels::DevicePanels(const HostMatrix& matrix, std::shared_ptr<Buffer> buffer)
    : Panels({.format = matrix.format,
              .rows = matrix.rows,
              .columns = matrix.columns,
              .group = matrix.group,
              .has_offsets = !matrix.offsets.empty()}),
      buffer_(std::move(buffer)) {}

Tensor DevicePanels::storage() const {
  const DType type = format().format == WeightFormat::f16 ? DType::f16 : DType::f32;
  return Tensor::over(buffer_, type, {static_cast<int64_t>(bytes() / size_of(type))});
}

Weights::Weights(const std::shared_ptr<const Panels>& panels, Tensor strided)
    : panels_(panels.get()),
      tensor_(panels ? static_cast<const DevicePanels&>(*panels).storage() : std::move(strided)) {}

uint32_t Weights::piece_octets() const {
  if (panels_ == nullptr) return 1;
  return std::max<uint32_t>(2 * panel_width / line_bytes(panels_->format().format), 1);
}

void Weights::describe(Launch& launch) const {
  if (panels_ == nullptr) {
    launch.constants(0, false).matrix(tensor_);
    return;
  }
  const Panels::Format& format = panels_->format();
  launch.constants(static_cast<int>(format.format) + 1, format.group != 0)
      .words(value_bytes(format.format, format.rows, format.columns) / 4, format.rows, 0);
}

}  // namespace harken::kernels::vulkan
