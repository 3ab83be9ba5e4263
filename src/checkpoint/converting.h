#pragma once

#include <string>

#include "checkpoint/bad_model.h"

namespace harken::checkpoint {

// Runs `work`, which hands a model's weights to the kernel library. What that takes for a bad
// argument, such as NaN in a matrix to quantise, is then the fault of the model's file.
template <typename Work>
auto converting(const std::string& model, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_argument) throw;
    bad_model("{} is damaged ({}); get another copy of it", model, error.what());
  }
}

}  // namespace harken::checkpoint
