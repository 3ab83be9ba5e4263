#include "opencl/panels.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "harken/kernels/half.h"

namespace harken::kernels::opencl {
namespace {

constexpr int64_t panel_rows = 32;
constexpr int64_t chunk_bytes = 16;

class DevicePanels : public Panels {
 public:
  DevicePanels(const Format& format, const View& view, size_t bytes, Owned<cl_mem> memory)
      : Panels(format), view_(view), bytes_(bytes), memory_(std::move(memory)) {}
  [[nodiscard]] size_t bytes() const override { return bytes_; }
  [[nodiscard]] Operand operand() const { return {memory_.get(), view_}; }

 private:
  View view_;
  size_t bytes_;
  Owned<cl_mem> memory_;
};

int64_t padded_rows(const HostMatrix& matrix) {
  return divide_up(matrix.rows, panel_rows) * panel_rows;
}

View view_of(const HostMatrix& matrix) {
  const int format = static_cast<int>(matrix.format);
  const bool grouped = matrix.quantised() && matrix.group != 0;
  View view{.type = static_cast<Type>(format + 1),
            .layout = grouped ? Layout::grouped_panels : Layout::panels};
  view.shape = {1, 1, static_cast<int32_t>(matrix.rows), static_cast<int32_t>(matrix.columns)};
  view.chunks = static_cast<int32_t>(divide_up(matrix.columns, 32) * (8 >> format));
  view.scales = static_cast<int32_t>(padded_rows(matrix) * view.chunks * chunk_bytes / 4);
  view.groups = static_cast<int32_t>(matrix.groups());
  view.group_shift = grouped ? std::countr_zero(static_cast<unsigned>(matrix.group)) : 0;
  return view;
}

// Where item `index` of a row's `count` lies in [panel][index][row] order.
int64_t interleaved(int64_t row, int64_t index, int64_t count) {
  return (((row / panel_rows * count) + index) * panel_rows) + (row % panel_rows);
}

void place_weights(const HostMatrix& matrix, const View& view, std::byte* to) {
  const size_t row_bytes = matrix.row_bytes();
  std::vector<std::byte> line(view.chunks * chunk_bytes);
  for (int64_t row = 0; row < matrix.rows; ++row) {
    std::memcpy(line.data(), matrix.data.data() + (row * row_bytes), row_bytes);
    for (int64_t chunk = 0; chunk < view.chunks; ++chunk) {
      std::array<uint64_t, 2> bits{};
      std::memcpy(bits.data(), line.data() + (chunk * chunk_bytes), chunk_bytes);
      if (matrix.format == WeightFormat::int8) {
        for (uint64_t& eight : bits) eight ^= 0x8080808080808080U;
      }
      std::memcpy(to + (interleaved(row, chunk, view.chunks) * chunk_bytes), bits.data(),
                  chunk_bytes);
    }
  }
}

void place_scales(const HostMatrix& matrix, const View& view, std::byte* to) {
  for (int64_t row = 0; row < matrix.rows; ++row) {
    for (int64_t group = 0; group < view.groups; ++group) {
      const size_t n = (row * view.groups) + group;
      const std::array pair{matrix.scales[n], matrix.offsets.empty() ? 0.0F : matrix.offsets[n]};
      if (view.layout == Layout::panels) {
        std::memcpy(to + (row * sizeof pair), pair.data(), sizeof pair);
      } else {
        const std::array halves{to_half(pair[0]), to_half(pair[1])};
        std::memcpy(to + (interleaved(row, group, view.groups) * sizeof halves), halves.data(),
                    sizeof halves);
      }
    }
  }
}

}  // namespace

std::shared_ptr<Panels> pack_panels(const Context& context, const HostMatrix& matrix) {
  const View view = view_of(matrix);
  const size_t weight_bytes = size_t{4} * view.scales;
  const size_t row_scale_bytes = view.layout == Layout::panels ? 8 : size_t{4} * view.groups;
  std::vector<std::byte> bytes(weight_bytes +
                               (matrix.quantised() ? padded_rows(matrix) * row_scale_bytes : 0));
  if (!matrix.data.empty()) place_weights(matrix, view, bytes.data());
  if (matrix.quantised()) place_scales(matrix, view, bytes.data() + weight_bytes);
  const Panels::Format format{matrix.format, matrix.rows, matrix.columns, matrix.group,
                              !matrix.offsets.empty()};
  return std::make_shared<DevicePanels>(format, view, bytes.size(),
                                        context.allocate(bytes.size(), bytes));
}

Operand operand_of(const Panels& panels) {
  return static_cast<const DevicePanels&>(panels).operand();
}

}  // namespace harken::kernels::opencl
