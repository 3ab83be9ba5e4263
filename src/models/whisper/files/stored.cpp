#include "models/whisper/files/stored.h"

namespace harken::whisper {
namespace {

class DescribedTensors final : public Checkpoint {
 public:
  DescribedTensors(Description description, std::unique_ptr<checkpoint::Tensors> tensors)
      : description_(std::move(description)), tensors_(std::move(tensors)) {}

  [[nodiscard]] const ModelConfig& config() const override { return description_.config; }
  [[nodiscard]] std::shared_ptr<const Tokenizer> tokenizer() const override {
    return description_.tokenizer;
  }
  [[nodiscard]] kernels::HostMatrix matrix(const std::string& name, int64_t rows,
                                           int64_t columns) const override {
    return tensors_->matrix(name, rows, columns);
  }
  [[nodiscard]] std::vector<float> floats(const std::string& name, int64_t count) const override {
    return tensors_->floats(name, count);
  }

 private:
  Description description_;
  std::unique_ptr<checkpoint::Tensors> tensors_;
};

}  // namespace

std::unique_ptr<Checkpoint> described(Description description,
                                      std::unique_ptr<checkpoint::Tensors> tensors) {
  return std::make_unique<DescribedTensors>(std::move(description), std::move(tensors));
}

std::unique_ptr<Checkpoint> stored_checkpoint(Stated stated, StoredTensors tensors) {
  Description description = describe(std::move(stated));
  ModelConfig& config = description.config;
  auto mapped =
      std::make_unique<checkpoint::MappedTensors>(std::move(tensors), config.name, "Whisper");
  for (const auto& [name, rows, columns] : tensor_shapes(config)) {
    const kernels::WeightFormat format = mapped->format(name, rows, columns);
    // The narrowest, since sensitive matrices are kept wider.
    if (rows != 0) config.stored = std::max(config.stored, format);
  }
  return described(std::move(description), std::move(mapped));
}

}  // namespace harken::whisper
