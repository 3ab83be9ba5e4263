#include "harken/kernels/weight_format.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/layout.h"
#include "core/parallel.h"
#include "core/quantise.h"
#include "core/require.h"
#include "core/wide_loops.h"
#include "harken/kernels/half.h"

namespace harken::kernels {
namespace {

struct Storage {
  std::unique_ptr<std::byte[]> data;  // Not a vector, which would first be filled with zeros.
  std::vector<float> scales;
  std::vector<float> offsets;
  std::shared_ptr<const void> source;
};

void widen(const std::byte* from, std::span<float> out) {
  for (size_t i = 0; i < out.size(); ++i) {
    uint16_t half = 0;
    std::memcpy(&half, from + (2 * i), 2);
    out[i] = from_half(half);
  }
}

void narrow(std::span<const float> row, std::byte* out) {
  for (size_t i = 0; i < row.size(); ++i) {
    const uint16_t half = to_half(row[i]);
    std::memcpy(out + (2 * i), &half, 2);
  }
}

void read_levels(WeightFormat format, const std::byte* from, std::span<float> out) {
  if (format == WeightFormat::int8) {
    for (size_t i = 0; i < out.size(); ++i) out[i] = static_cast<int8_t>(from[i]);
    return;
  }
  for (size_t i = 0; i < out.size() / 2; ++i) {
    out[2 * i] = static_cast<float>(static_cast<int>(from[i]) & 15);
    out[(2 * i) + 1] = static_cast<float>(static_cast<int>(from[i]) >> 4);
  }
  if (out.size() % 2 != 0) {
    out.back() = static_cast<float>(static_cast<int>(from[out.size() / 2]) & 15);
  }
}

void encode_row(std::span<const float> values, const HostMatrix& to, int64_t row,
                Storage& storage) {
  std::byte* out = storage.data.get() + (row * to.row_bytes());
  switch (to.format) {
    case WeightFormat::f32:
      std::copy_n(std::as_bytes(values).data(), values.size_bytes(), out);
      break;
    case WeightFormat::f16:
      run_wide([&] { narrow(values, out); });
      break;
    case WeightFormat::int8:
      storage.scales[row] = quantise_int8(values, out);
      break;
    case WeightFormat::int4:
      quantise_int4(values, out, storage.scales.data() + (row * to.groups()),
                    storage.offsets.data() + (row * to.groups()));
      break;
  }
}

std::vector<float> rounded_to_half(std::span<const float> values) {
  std::vector<float> rounded(values.size());
  for (size_t i = 0; i < values.size(); ++i) rounded[i] = from_half(to_half(values[i]));
  const auto bad =
      std::find_if(rounded.begin(), rounded.end(), [](float v) { return !std::isfinite(v); });
  if (bad != rounded.end()) {
    refuse("pack", "a group's scale or offset, {}, does not fit f16",
           values[bad - rounded.begin()]);
  }
  return rounded;
}

}  // namespace

HostMatrix HostMatrix::band(int64_t first_row, int64_t count) const {
  require(first_row >= 0 && count >= 0 && first_row <= rows - count, "band",
          "{} rows from {} lie outside a matrix of {}", count, first_row, rows);
  HostMatrix part = *this;
  part.rows = count;
  if (!data.empty()) part.data = data.subspan(first_row * row_bytes(), count * row_bytes());
  if (!scales.empty()) part.scales = scales.subspan(first_row * groups(), count * groups());
  if (!offsets.empty()) part.offsets = offsets.subspan(first_row * groups(), count * groups());
  return part;
}

void HostMatrix::decode_row(int64_t row, std::span<float> out) const {
  require(row >= 0 && row < rows && out.size() >= static_cast<size_t>(columns), "decode_row",
          "row {} of a {} by {} matrix does not fit {} values", row, rows, columns, out.size());
  require(order == 0, "decode_row", "the matrix was reordered for a device");
  out = out.first(columns);
  const std::byte* from = data.data() + (row * row_bytes());
  if (format == WeightFormat::f32) {
    std::copy_n(from, out.size_bytes(), std::as_writable_bytes(out).data());
  } else if (format == WeightFormat::f16) {
    run_wide([&] { widen(from, out); });
  } else {
    read_levels(format, from, out);
    const int64_t width = group == 0 ? columns : group;
    for (int64_t first = 0, at = row * groups(); first < columns; first += width, ++at) {
      const float scale = scales[at];
      const float offset = offsets.empty() ? 0 : offsets[at];
      for (float& value : out.subspan(first, std::min(width, columns - first))) {
        value = (value * scale) + offset;
      }
    }
  }
}

void check_matrix(const char* operation, const HostMatrix& matrix) {
  dense_bytes(operation, DType::f32, {matrix.rows, matrix.columns});
  require(matrix.data.size() == matrix.rows * matrix.row_bytes(), operation,
          "a {} by {} {} matrix takes {} bytes, not {}", matrix.rows, matrix.columns,
          name_of(matrix.format), matrix.rows * matrix.row_bytes(), matrix.data.size());
  if (!matrix.quantised()) {
    require(matrix.group == 0 && matrix.scales.empty() && matrix.offsets.empty(), operation,
            "an {} matrix takes no group, scales or offsets", name_of(matrix.format));
    return;
  }
  require(matrix.group == 0 || matrix.group == 32 || matrix.group == 64 || matrix.group == 128,
          operation, "group must be 0, 32, 64 or 128, not {}", matrix.group);
  const auto count = static_cast<size_t>(matrix.rows * matrix.groups());
  require(matrix.scales.size() == count, operation, "the matrix needs {} scales, not {}", count,
          matrix.scales.size());
  require(matrix.offsets.empty() || matrix.offsets.size() == count, operation,
          "the matrix needs {} offsets or none, not {}", count, matrix.offsets.size());
}

HostMatrix with_half_scales(const HostMatrix& matrix) {
  if (matrix.group == 0) return matrix;
  auto storage = std::make_shared<Storage>(Storage{.scales = rounded_to_half(matrix.scales),
                                                   .offsets = rounded_to_half(matrix.offsets),
                                                   .source = matrix.owner});
  HostMatrix result = matrix;
  result.scales = storage->scales;
  result.offsets = storage->offsets;
  result.owner = std::move(storage);
  return result;
}

HostMatrix convert(const HostMatrix& matrix, WeightFormat format) {
  check_matrix("convert", matrix);
  if (matrix.format == format) return matrix;
  require(matrix.order == 0, "convert", "the matrix was reordered for a device");

  const bool int4 = format == WeightFormat::int4;
  HostMatrix result{.format = format,
                    .rows = matrix.rows,
                    .columns = matrix.columns,
                    .group = int4 ? int4_group : 0};
  auto storage = std::make_shared<Storage>();
  const size_t bytes = result.rows * result.row_bytes();
  storage->data.reset(new std::byte[bytes]);
  if (result.quantised()) storage->scales.resize(result.rows * result.groups());
  if (int4) storage->offsets.resize(storage->scales.size());
  parallel_runs(matrix.rows, matrix.columns * (int4 ? 32 : 4), [&](int64_t begin, int64_t end) {
    std::vector<float> values(matrix.columns);
    for (int64_t row = begin; row < end; ++row) {
      matrix.decode_row(row, values);
      encode_row(values, result, row, *storage);
    }
  });
  result.data = {storage->data.get(), bytes};
  result.scales = storage->scales;
  result.offsets = storage->offsets;
  result.owner = std::move(storage);
  return result;
}

}  // namespace harken::kernels
