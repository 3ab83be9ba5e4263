#pragma once

#include <memory>

#include "models/whisper/files/checkpoint.h"

namespace harken::whisper {

// A model of this shape with seeded random weights and a stand-in vocabulary, for benchmarks.
std::unique_ptr<Checkpoint> synthetic_checkpoint(ModelConfig shape);

}  // namespace harken::whisper
