#include "checkpoint/tensors.h"

#include "checkpoint/bad_model.h"

namespace harken::checkpoint {
namespace {

using kernels::HostMatrix;
using kernels::WeightFormat;

// Keeps a matrix's file mapped, and gives its pages back afterwards.
class Lease {
 public:
  Lease(const StoredTensor& tensor, std::shared_ptr<const void> unpacked)
      : file_(tensor.file), bytes_(tensor.view.bytes), unpacked_(std::move(unpacked)) {}
  ~Lease() { file_->release(bytes_); }

 private:
  std::shared_ptr<const base::MappedFile> file_;
  std::span<const std::byte> bytes_;
  std::shared_ptr<const void> unpacked_;
};

WeightFormat format_of(const StoredTensor& tensor) {
  if (tensor.unpack) return tensor.format;
  return tensor.view.type == "F32" ? WeightFormat::f32 : WeightFormat::f16;
}

}  // namespace

HostMatrix MappedTensors::matrix(const std::string& name, int64_t rows, int64_t columns) const {
  const StoredTensor& tensor = find(name, rows, columns);
  HostMatrix result{.format = format_of(tensor), .data = tensor.view.bytes};
  if (tensor.unpack) {
    result = tensor.unpack(tensor.view);
  } else if (tensor.view.type == "BF16" || !tensor.view.strides.empty()) {
    // f16 cannot hold the smallest values of BF16.
    const auto values = std::make_shared<const std::vector<float>>(tensor.view.floats());
    result = {.data = std::as_bytes(std::span(*values)), .owner = values};
  }
  result.rows = rows;
  result.columns = columns;
  result.owner = std::make_shared<const Lease>(tensor, result.owner);
  return result;
}

std::vector<float> MappedTensors::floats(const std::string& name, int64_t count) const {
  const StoredTensor& tensor = find(name, 0, count);
  const Lease lease(tensor, nullptr);
  return tensor.view.floats();
}

WeightFormat MappedTensors::format(const std::string& name, int64_t rows, int64_t columns) const {
  return format_of(find(name, rows, columns));
}

const StoredTensor& MappedTensors::find(const std::string& name, int64_t rows,
                                        int64_t columns) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) {
    bad_model("{} lacks the tensor {}; it is truncated, or not a {} model", model_, name, family_);
  }
  const TensorView& view = found->second.view;
  const bool is_matrix = rows != 0;
  if (!is_matrix) rows = 1;
  if (view.count() != rows * columns ||
      (is_matrix && (view.shape.size() < 2 || view.shape[0] != rows))) {
    bad_model("{}: tensor {} is not {} by {}, as its configuration requires", model_, name, rows,
              columns);
  }
  const bool floating = view.type == "F32" || view.type == "F16" || view.type == "BF16";
  if (!floating && !(is_matrix && found->second.unpack)) {
    bad_model("{}: tensor {} has type {}; use the model's F32, F16 or BF16 weights", model_, name,
              view.type);
  }
  return found->second;
}

}  // namespace harken::checkpoint
