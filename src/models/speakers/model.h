// The two networks that tell voices apart, as one model for the scheduler.
#pragma once

#include <filesystem>

#include "checkpoint/tensors.h"
#include "hub/pinned.h"
#include "runtime/family.h"
#include "runtime/voices.h"

namespace harken::speakers {

inline constexpr hub::PinnedFile segmentation_file{
    .repository = "onnx-community/pyannote-segmentation-3.0",
    .revision = "733a93b6473d019a773298e08cefa686894b1854",
    .name = "onnx/model.onnx",
    .sha256 = "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
    .size = 5'986'908};

inline constexpr hub::PinnedFile embedding_file{
    .host = hub::Host::modelscope,
    .repository = "iic/speech_campplus_sv_zh_en_16k-common_advanced",
    .revision = "v1.0.0",
    .name = "campplus_cn_en_common.pt",
    .sha256 = "92f29b94e6948786a26778c9e302525d185bb08c8b9f5252ed98776902840199",
    .size = 28'044'640};

struct Files {
  std::filesystem::path segmentation;  // ONNX.
  std::filesystem::path embedding;     // PyTorch or safetensors.
};

// It takes runtime::VoiceWork, which `encode` finishes.
class VoiceModel : public runtime::Model {
 public:
  [[nodiscard]] virtual int batch(runtime::VoiceTask task) const = 0;
};

// Throws ErrorCode::bad_model, or ErrorCode::out_of_memory if the spare bytes are too few.
std::unique_ptr<VoiceModel> load(const Files& files, const kernels::Device& device,
                                 const runtime::LoadOptions& options);

}  // namespace harken::speakers
