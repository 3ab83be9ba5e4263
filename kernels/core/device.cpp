// Opening a device, and its tensors and matrices.
#include <algorithm>

#include "core/device_state.h"
#include "core/drivers.h"
#include "core/layout.h"
#include "core/quantise.h"
#include "core/require.h"

namespace harken::kernels {

std::shared_ptr<Buffer> Device::State::allocate(const char* operation, size_t bytes) const {
  if (padded_bytes(bytes) > info.max_buffer_bytes) {
    throw Error(ErrorCode::too_large,
                fmt::format("{}: a tensor of {} bytes is past the limit of {} on {}; use smaller "
                            "batches or another device",
                            operation, bytes, info.max_buffer_bytes, info.id));
  }
  return counted(backend->allocate(padded_bytes(bytes)), backend, ledger);
}

PackedMatrix Device::State::pack_bands(const HostMatrix& matrix, Rounding rounding) const {
  const bool rounded = rounding != Rounding::none;
  PackedMatrix packed{.format = rounded ? WeightFormat::int8 : matrix.format,
                      .rows = matrix.rows,
                      .columns = matrix.columns,
                      .rounding = rounding};
  if (matrix.rows == 0 || matrix.columns == 0) return packed;

  // Bands are whole multiples of any back end's tile, and rows are reckoned as if padded to one.
  constexpr int64_t tile = 128;
  HostMatrix padded = matrix;
  padded.format = std::min(matrix.format, packed.format);
  padded.columns = round_up(matrix.columns, rounded ? 2 * tile : tile);
  const size_t row_bytes = padded.row_bytes() + (padded.quantised() ? 8 * padded.groups() : 0);
  auto most = static_cast<int64_t>(info.max_buffer_bytes / 16 * 15 / row_bytes);
  if (most == 0) {
    throw Error(ErrorCode::too_large, fmt::format("pack: a row of {} columns is past the limit of "
                                                  "{} bytes on {}",
                                                  matrix.columns, info.max_buffer_bytes, info.id));
  }
  if (most > tile) most -= most % tile;
  for (int64_t first = 0; first < matrix.rows; first += most) {
    const HostMatrix band = matrix.band(first, std::min(most, matrix.rows - first));
    std::shared_ptr<Panels> panels = rounded ? backend->pack_rounded(band, rounding) : nullptr;
    if (!panels) panels = backend->pack(rounded ? convert(band, WeightFormat::int8) : band);
    packed.bands.push_back(counted(panels, backend, ledger));
  }
  return packed;
}

Device::Device(const std::string& name, const DeviceOptions& options) {
  require(options.threads >= 0, "device", "threads must not be negative: {}", options.threads);
  std::vector<std::string> warnings;
  *this = Device(open_backend(name, options, warnings), options);
  state_->info.warnings.insert(state_->info.warnings.begin(), warnings.begin(), warnings.end());
}

Device::Device(std::shared_ptr<Backend> backend, const DeviceOptions& options)
    : state_(std::make_shared<State>()) {
  state_->info = backend->info();
  state_->backend = std::move(backend);
  size_t& limit = state_->info.max_buffer_bytes;
  if (options.max_buffer_bytes != 0) limit = std::min(limit, options.max_buffer_bytes);
  limit -= limit % 256;
}

const DeviceInfo& Device::info() const { return state_->info; }

size_t Device::peak_bytes() const {
  return state_->ledger->peak + state_->backend->workspace_bytes();
}

size_t Device::allocated_bytes() const {
  return state_->ledger->bytes + state_->backend->workspace_bytes();
}

Tensor Device::allocate(DType type, const Shape& shape) const {
  return Tensor::over(state_->allocate("allocate", dense_bytes("allocate", type, shape)), type,
                      shape);
}

Tensor Device::upload(DType type, const Shape& shape, std::span<const std::byte> bytes) const {
  const size_t needed = dense_bytes("upload", type, shape);
  if (bytes.size() != needed) {
    refuse("upload", "{} {} takes {} bytes, not {}", name_of(type), describe(shape), needed,
           bytes.size());
  }
  Tensor tensor = Tensor::over(state_->allocate("upload", needed), type, shape);
  if (needed == 0) return tensor;
  const std::lock_guard lock(state_->upload_mutex);
  if (!state_->upload_stream) state_->upload_stream = state_->backend->stream(Priority::normal);
  state_->upload_stream->write(*tensor.buffer, 0, bytes);
  state_->upload_stream->finish();
  return tensor;
}

PackedMatrix Device::pack(const HostMatrix& matrix, WeightFormat format) const {
  check_matrix("pack", matrix);
  require(matrix.order == 0 || (matrix.order == info().weight_order && matrix.owner), "pack",
          "the matrix was reordered for another kind of device, or has no owner");
  // What `convert` makes has exact scales already.
  return state_->pack_bands(matrix.format == format ? with_half_scales(matrix)
                                                    : convert(matrix, format));
}

PackedMatrix Device::pack_rounded(const HostMatrix& matrix, Rounding rounding) const {
  check_matrix("pack_rounded", matrix);
  require(matrix.order == 0, "pack_rounded", "the matrix was reordered for a device");
  require(rounding == Rounding::int8 || std::ranges::count(info().roundings, rounding) > 0,
          "pack_rounded", "{} does not round products that way; use int8", info().id);
  return state_->pack_bands(with_half_scales(matrix), rounding);
}

HostMatrix Device::reorder(const HostMatrix& matrix) const {
  check_matrix("reorder", matrix);
  return matrix.order != 0 || matrix.data.empty() ? matrix : state_->backend->reorder(matrix);
}

PackedMatrix Device::allocate_packed(WeightFormat format, int64_t rows, int64_t columns) const {
  const HostMatrix zeros{.format = format, .rows = rows, .columns = columns};
  require(!zeros.quantised(), "allocate_packed", "the format must be f32 or f16, not {}",
          name_of(format));
  dense_bytes("allocate_packed", DType::f32, {rows, columns});
  return state_->pack_bands(zeros);
}

Queue Device::queue(Priority priority) const {
  return {state_->backend, state_->backend->stream(priority)};
}

}  // namespace harken::kernels
