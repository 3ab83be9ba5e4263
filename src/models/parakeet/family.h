// NVIDIA's Parakeet: a Fast Conformer with a token-and-duration transducer.
#pragma once

#include "models/parakeet/checkpoint.h"
#include "runtime/family.h"

namespace harken::parakeet {

const runtime::Family& family();
// Those of the model called "parakeet", which need no download.
runtime::Traits usual_traits();

class StoredParakeet final : public runtime::StoredModel {
 public:
  explicit StoredParakeet(Checkpoint checkpoint) : checkpoint_(std::move(checkpoint)) {}

  [[nodiscard]] runtime::Traits traits() const override;
  [[nodiscard]] ModelShape shape() const override;
  [[nodiscard]] kernels::WeightFormat format() const override { return checkpoint_.format; }
  // With 4-bit weights it leaves whole sentences out.
  [[nodiscard]] kernels::WeightFormat narrowest_safe() const override {
    return kernels::WeightFormat::int8;
  }
  [[nodiscard]] bool slow_to_convert(const kernels::DeviceInfo& /*device*/) const override {
    return !checkpoint_.arranged;
  }
  [[nodiscard]] size_t least_bytes(kernels::WeightFormat format, int beam_size) const override;
  [[nodiscard]] std::unique_ptr<runtime::Model> load(
      const kernels::Device& device, const runtime::LoadOptions& options) const override;
  void convert(kernels::WeightFormat format, const std::filesystem::path& output) const override;
  void convert_for(const kernels::Device& device, kernels::WeightFormat format,
                   const std::filesystem::path& output) const override;

 private:
  Checkpoint checkpoint_;
};

}  // namespace harken::parakeet
