// A checkpoint whose tensors lie in mapped files.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/files.h"
#include "checkpoint/safetensors.h"
#include "models/whisper/files/checkpoint.h"
#include "models/whisper/files/description.h"

namespace harken::whisper {

struct StoredTensor {
  std::shared_ptr<const base::MappedFile> file;
  checkpoint::TensorView view;  // Its shape counts weights, however they are packed.
  // Set for a quantised tensor.
  kernels::WeightFormat format = kernels::WeightFormat::f32;
  std::function<kernels::HostMatrix(const checkpoint::TensorView&)> unpack;
};

using StoredTensors = std::map<std::string, StoredTensor>;

// Throws unless every tensor that the network reads is there, in its shape.
std::unique_ptr<Checkpoint> stored_checkpoint(Stated stated, StoredTensors tensors);

}  // namespace harken::whisper
