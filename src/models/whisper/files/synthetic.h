#pragma once

#include <memory>

#include "model/checkpoint.h"

namespace harken {

// A model of this shape with seeded random weights and a stand-in vocabulary, for benchmarks.
std::unique_ptr<Checkpoint> synthetic_checkpoint(ModelConfig shape);

}  // namespace harken
