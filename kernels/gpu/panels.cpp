#include "gpu/panels.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/layout.h"
#include "core/parallel.h"
#include "harken/kernels/half.h"

namespace harken::kernels::gpu {
namespace {

// Rows that are placed together, which keeps both the reads and the writes in long runs.
constexpr int64_t strip = 32;

// Puts rows of `lines` lines into panels of `height` rows. fill(row, to) writes one, over zeros.
template <typename Fill>
void interleave(int64_t rows, int64_t height, int64_t lines, size_t line_bytes, std::byte* to,
                const Fill& fill) {
  const size_t row_bytes = lines * line_bytes;
  parallel_runs(ceil_div(rows, strip), strip * row_bytes, [&](int64_t begin, int64_t end) {
    std::vector<std::byte> staged;
    for (int64_t first = begin * strip; first < end * strip; first += strip) {
      const int64_t count = std::min(strip, rows - first);
      staged.assign(count * row_bytes, {});
      for (int64_t row = 0; row < count; ++row) fill(first + row, &staged[row * row_bytes]);
      for (int64_t line = 0; line < lines; ++line) {
        std::byte* run =
            to + ((((first / height * lines) + line) * height + (first % height)) * line_bytes);
        for (int64_t row = 0; row < count; ++row)
          std::memcpy(run + (row * line_bytes), &staged[(row * lines + line) * line_bytes],
                      line_bytes);
      }
    }
  });
}

}  // namespace

void write_terms(const HostMatrix& matrix, int64_t pair_columns, int64_t row, uint32_t* to) {
  const auto offset = [&](int64_t at) { return matrix.offsets.empty() ? 0 : matrix.offsets[at]; };
  if (matrix.group == 0) {
    to[0] = std::bit_cast<uint32_t>(matrix.scales[row]);
    to[1] = std::bit_cast<uint32_t>(offset(row));
    return;
  }
  for (int64_t column = 0; column < matrix.columns; column += pair_columns) {
    const int64_t at = (row * matrix.groups()) + (column / matrix.group);
    *to++ = to_half(matrix.scales[at]) | uint32_t{to_half(offset(at))} << 16;
  }
}

DevicePanels::DevicePanels(const HostMatrix& matrix, const PanelShape& shape)
    : Panels(matrix), shape(shape) {
  const int64_t rows = round_up(matrix.rows, shape.height);
  value_bytes = rows * shape.columns * traits_of(matrix.format).bits / 8;
  bytes_ = padded_bytes(value_bytes + (matrix.quantised() ? rows * shape.row_terms() * 4 : 0));
}

Tensor DevicePanels::tiles() const {
  return Tensor::over(
      buffer, type(),
      {ceil_div(format().rows, shape.height), shape.lines(), shape.height, shape.line_columns});
}

void DevicePanels::write(const HostMatrix& matrix, std::byte* to) const {
  const size_t line_bytes = shape.line_columns * traits_of(matrix.format).bits / 8;
  const size_t row_bytes = matrix.row_bytes();
  const int64_t columns = shape.columns;
  interleave(matrix.rows, shape.height, shape.lines(), line_bytes, to,
             [&](int64_t row, std::byte* values) {
               if (!matrix.data.empty())
                 std::memcpy(values, &matrix.data[row * row_bytes], row_bytes);
               if (matrix.format != WeightFormat::int8) return;
               std::transform(values, values + columns, values,
                              [](std::byte q) { return q ^ std::byte{0x80}; });
             });
  if (!matrix.quantised()) return;
  const int64_t line_words = matrix.group == 0 ? 2 : shape.line_pairs;
  interleave(matrix.rows, shape.height, shape.row_terms() / line_words, line_words * 4,
             to + value_bytes, [&](int64_t row, std::byte* terms) {
               write_terms(matrix, shape.pair_columns, row, reinterpret_cast<uint32_t*>(terms));
             });
}

}  // namespace harken::kernels::gpu
