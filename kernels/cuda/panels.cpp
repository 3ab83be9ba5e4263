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

void upload_rows(const HostMatrix& matrix, CUdeviceptr to, size_t pitch, CUstream stream) {
  const size_t row_bytes = matrix.row_bytes();
  if (matrix.data.empty() || row_bytes != pitch) {
    check(api().cuMemsetD8Async(to, 0, matrix.rows * pitch, stream), "clear weights");
  }
  if (matrix.data.empty()) return;
  if (row_bytes == pitch) {
    check(api().cuMemcpyHtoDAsync(to, matrix.data.data(), matrix.rows * pitch, stream),
          "upload weights");
    return;
  }
  const CUDA_MEMCPY2D copy{.srcMemoryType = CU_MEMORYTYPE_HOST,
                           .srcHost = matrix.data.data(),
                           .srcPitch = row_bytes,
                           .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                           .dstDevice = to,
                           .dstPitch = pitch,
                           .WidthInBytes = row_bytes,
                           .Height = static_cast<size_t>(matrix.rows)};
  check(api().cuMemcpy2DAsync(&copy, stream), "upload weights");
}

}  // namespace

DevicePanels::DevicePanels(const std::shared_ptr<Gpu>& gpu, const HostMatrix& matrix)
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
  buffer_ = std::make_shared<DeviceBuffer>(gpu, padded_bytes(data_bytes + term_bytes));
  weights_.data = std::bit_cast<uint8_t*>(buffer_->address());

  const Current current(*gpu);
  CUstream stream = CU_STREAM_PER_THREAD;
  upload_rows(matrix, buffer_->address(), weights_.pitch, stream);
  if (!terms.empty()) {
    const CUdeviceptr at = buffer_->address() + data_bytes;
    check(api().cuMemcpyHtoDAsync(at, terms.data(), term_bytes, stream), "upload scales");
    if (weights_.groups == 0) {
      weights_.row_terms = std::bit_cast<const float*>(at);
    } else {
      weights_.group_terms = std::bit_cast<const uint32_t*>(at);
    }
  }
  check(api().cuStreamSynchronize(stream), "upload weights");
}

RoundedPanels::RoundedPanels(const std::shared_ptr<Gpu>& gpu, const HostMatrix& matrix,
                             Rounding rounding)
    : Panels(Format{.format = WeightFormat::int8,
                    .rows = matrix.rows,
                    .columns = matrix.columns,
                    .rounding = rounding}) {
  const int64_t pairs = rounded_pairs(matrix.columns);
  // Kernels read the scales two at a time.
  const auto buffer = std::make_shared<DeviceBuffer>(
      gpu, padded_bytes((2 * matrix.rows * pairs) + (sizeof(float) * (matrix.rows + 1))));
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
