#include "cuda/panels.h"

#include <vector>

#include "core/layout.h"
#include "gpu/panels.h"

namespace harken::kernels::cuda {
namespace {

// Rows start on cache lines, except that int4 is padded only to one load of a warp.
int64_t pitch_of(const HostMatrix& matrix) {
  return round_up(matrix.row_bytes(), matrix.format == WeightFormat::int4 ? 64 : 128);
}

int groups_of(const HostMatrix& matrix) {
  return matrix.group == 0 ? 0
                           : pitch_of(matrix) * 8 / traits_of(matrix.format).bits / matrix.group;
}

// Two f32 for each row, or two f16 for each group of a padded row.
std::vector<uint32_t> terms_of(const HostMatrix& matrix) {
  if (!matrix.quantised()) return {};
  const int64_t count = matrix.group == 0 ? 2 : groups_of(matrix);
  std::vector<uint32_t> words(matrix.rows * count);
  for (int64_t row = 0; row < matrix.rows; ++row)
    gpu::write_terms(matrix, matrix.group, row, &words[row * count]);
  return words;
}

}  // namespace

DevicePanels::DevicePanels(Uploader::Upload& upload, const HostMatrix& matrix, bool passing)
    : Panels(matrix),
      weights_{.pitch = pitch_of(matrix),
               .rows = static_cast<int>(matrix.rows),
               .columns = static_cast<int>(matrix.columns),
               .format = matrix.format,
               .groups = groups_of(matrix),
               .group_shift = std::countr_zero(static_cast<unsigned>(matrix.group))} {
  const std::vector<uint32_t> terms = terms_of(matrix);
  const size_t data_bytes = padded_bytes(matrix.rows * weights_.pitch);
  const size_t term_bytes = terms.size() * sizeof(uint32_t);
  const size_t bytes = padded_bytes(data_bytes + term_bytes);
  buffer_ = passing ? upload.passing(bytes) : upload.lasting(bytes);
  weights_.data = std::bit_cast<uint8_t*>(buffer_->address());

  upload.send(matrix.data.first(matrix.data.empty() ? 0 : matrix.rows * matrix.row_bytes()),
              matrix.rows, buffer_->address(), weights_.pitch);
  if (!terms.empty()) {
    const CUdeviceptr at = buffer_->address() + data_bytes;
    upload.send(std::as_bytes(std::span(terms)), 1, at, term_bytes);
    if (weights_.groups == 0) {
      weights_.row_terms = std::bit_cast<const float*>(at);
    } else {
      weights_.group_terms = std::bit_cast<const uint32_t*>(at);
    }
  }
}

RoundedPanels::RoundedPanels(Uploader::Upload& upload, const HostMatrix& matrix, Rounding rounding)
    : Panels(Format{.format = WeightFormat::int8,
                    .rows = matrix.rows,
                    .columns = matrix.columns,
                    .rounding = rounding}) {
  const int64_t pairs = rounded_pairs(matrix.columns);
  // Kernels read the scales two at a time.
  const auto buffer =
      upload.lasting(padded_bytes((2 * matrix.rows * pairs) + (sizeof(float) * (matrix.rows + 1))));
  rows_ = {.levels = Tensor::over(buffer, DType::f16, {matrix.rows, pairs}),
           .scales = Tensor::over(buffer, DType::f32, {matrix.rows, 1})};
  rows_.scales.offset = matrix.rows * pairs / 2;
}

Tensor DevicePanels::tiles() const {
  const auto padded_columns = static_cast<int64_t>(weights_.pitch / size_of(type()));
  return Tensor::over(buffer_, type(), {1, 1, weights_.rows, padded_columns})
      .slice(3, 0, weights_.columns);
}

}  // namespace harken::kernels::cuda
