// The weights in an ONNX file. Its graph is never read, let alone run.
#pragma once

#include "checkpoint/safetensors.h"

namespace harken::checkpoint {

// The initializers of the main graph that hold floats. Borrows `bytes`. Throws
// ErrorCode::bad_model, with a message that starts with `source`.
std::map<std::string, TensorView> read_onnx(std::span<const std::byte> bytes,
                                            const std::string& source);

}  // namespace harken::checkpoint
