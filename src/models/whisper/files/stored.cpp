#include "models/whisper/files/stored.h"

#include "checkpoint/bad_model.h"

namespace harken::whisper {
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

class StoredCheckpoint final : public Checkpoint {
 public:
  StoredCheckpoint(Stated stated, StoredTensors tensors)
      : description_(describe(std::move(stated))), tensors_(std::move(tensors)) {
    for (const TensorShape& shape : tensor_shapes(description_.config)) {
      const WeightFormat format = format_of(find(shape));
      // The narrowest, since sensitive matrices are kept wider.
      if (shape.rows != 0)
        description_.config.stored = std::max(description_.config.stored, format);
    }
  }

  [[nodiscard]] const ModelConfig& config() const override { return description_.config; }
  [[nodiscard]] std::shared_ptr<const Tokenizer> tokenizer() const override {
    return description_.tokenizer;
  }

  [[nodiscard]] HostMatrix matrix(const std::string& name, int64_t rows,
                                  int64_t columns) const override {
    const StoredTensor& tensor = find({name, rows, columns});
    HostMatrix result{.format = format_of(tensor), .data = tensor.view.bytes};
    if (tensor.unpack) {
      result = tensor.unpack(tensor.view);
    } else if (tensor.view.type == "BF16") {  // f16 cannot hold its smallest values.
      const auto values = std::make_shared<const std::vector<float>>(tensor.view.floats());
      result = {.data = std::as_bytes(std::span(*values)), .owner = values};
    }
    result.rows = rows;
    result.columns = columns;
    result.owner = std::make_shared<const Lease>(tensor, result.owner);
    return result;
  }

  [[nodiscard]] std::vector<float> floats(const std::string& name, int64_t count) const override {
    const StoredTensor& tensor = find({name, 0, count});
    const Lease lease(tensor, nullptr);
    return tensor.view.floats();
  }

 private:
  [[nodiscard]] const StoredTensor& find(const TensorShape& shape) const {
    const std::string& model = description_.config.name;
    const auto found = tensors_.find(shape.name);
    if (found == tensors_.end()) {
      checkpoint::bad_model("{} lacks the tensor {}; it is truncated, or not a Whisper model",
                            model, shape.name);
    }
    const checkpoint::TensorView& view = found->second.view;
    const bool is_matrix = shape.rows != 0;
    const int64_t rows = is_matrix ? shape.rows : 1;
    if (view.count() != rows * shape.columns ||
        (is_matrix && (view.shape.size() < 2 || view.shape[0] != rows))) {
      checkpoint::bad_model("{}: tensor {} is not {} by {}, as its configuration requires", model,
                            shape.name, rows, shape.columns);
    }
    const bool floating = view.type == "F32" || view.type == "F16" || view.type == "BF16";
    if (!floating && !(is_matrix && found->second.unpack)) {
      checkpoint::bad_model("{}: tensor {} has type {}; use the model's F32, F16 or BF16 weights",
                            model, shape.name, view.type);
    }
    return found->second;
  }

  Description description_;
  StoredTensors tensors_;
};

}  // namespace

std::unique_ptr<Checkpoint> stored_checkpoint(Stated stated, StoredTensors tensors) {
  return std::make_unique<StoredCheckpoint>(std::move(stated), std::move(tensors));
}

}  // namespace harken::whisper
