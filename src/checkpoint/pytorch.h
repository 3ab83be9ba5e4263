// What torch.save has written since PyTorch 1.6: a ZIP file with one pickle, which describes the
// tensors, and a member for the bytes of each. Nothing in the pickle is run.
#pragma once

#include "checkpoint/safetensors.h"

namespace harken::checkpoint {

// The names of what lies in nested dictionaries are joined by dots.
struct PytorchFile {
  std::map<std::string, TensorView> tensors;  // Those that hold floats.
  std::map<std::string, int64_t> integers;
};

bool is_pytorch(std::span<const std::byte> bytes);

// Borrows `bytes`. Throws ErrorCode::bad_model, with a message that starts with `source`.
PytorchFile read_pytorch(std::span<const std::byte> bytes, const std::string& source);

}  // namespace harken::checkpoint
