// A checkpoint whose tensors lie in mapped files.
#pragma once

#include "models/whisper/files/checkpoint.h"
#include "models/whisper/files/description.h"

namespace harken::whisper {

using checkpoint::StoredTensor;
using checkpoint::StoredTensors;

// A tensor's name as Checkpoint has it.
std::string from_openai_name(std::string name);

std::unique_ptr<Checkpoint> described(Description description,
                                      std::unique_ptr<checkpoint::Tensors> tensors);

// Throws unless every tensor that the network reads is there, in its shape.
std::unique_ptr<Checkpoint> stored_checkpoint(Stated stated, StoredTensors tensors);

}  // namespace harken::whisper
