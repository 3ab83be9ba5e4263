#pragma once

#include "models/whisper/files/checkpoint.h"
#include "runtime/family.h"

namespace harken::whisper {

const runtime::Family& family();

runtime::Traits traits_of(const ModelConfig& config);

class StoredWhisper final : public runtime::StoredModel {
 public:
  explicit StoredWhisper(std::shared_ptr<const Checkpoint> its_checkpoint)
      : checkpoint(std::move(its_checkpoint)) {}

  [[nodiscard]] runtime::Traits traits() const override { return traits_of(checkpoint->config()); }
  [[nodiscard]] ModelShape shape() const override;
  [[nodiscard]] kernels::WeightFormat format() const override {
    return checkpoint->config().stored;
  }
  [[nodiscard]] bool slow_to_convert(const kernels::DeviceInfo& device) const override;
  [[nodiscard]] size_t least_bytes(kernels::WeightFormat format, int beam_size) const override;
  [[nodiscard]] std::unique_ptr<runtime::Model> load(
      const kernels::Device& device, const runtime::LoadOptions& options) const override;
  void convert(kernels::WeightFormat format, const std::filesystem::path& output) const override;
  void convert_for(const kernels::Device& device, kernels::WeightFormat format,
                   const std::filesystem::path& output) const override;

  const std::shared_ptr<const Checkpoint> checkpoint;
};

}  // namespace harken::whisper
