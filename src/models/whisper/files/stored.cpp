#include "models/whisper/files/stored.h"

namespace harken::whisper {
namespace {

// OpenAI's tensor names to Hugging Face's, applied in order.
constexpr std::pair<std::string_view, std::string_view> renames[] = {
    {".blocks.", ".layers."},
    {".attn", ".self_attn"},
    {".cross_attn", ".encoder_attn"},
    {".mlp_ln.", ".final_layer_norm."},
    {"_ln.", "_layer_norm."},
    {".ln_post.", ".layer_norm."},
    {".ln.", ".layer_norm."},
    {".query.", ".q_proj."},
    {".key.", ".k_proj."},
    {".value.", ".v_proj."},
    {".out.", ".out_proj."},
    {".mlp.0.", ".fc1."},
    {".mlp.2.", ".fc2."},
    {".positional_embedding", ".embed_positions.weight"},
    {".token_embedding.", ".embed_tokens."},
};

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

std::string from_openai_name(std::string name) {
  for (const auto& [from, to] : renames) {
    if (const size_t at = name.find(from); at != std::string::npos)
      name.replace(at, from.size(), to);
  }
  return name;
}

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
