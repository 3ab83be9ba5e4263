#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "harken/kernels/tensor.h"
#include "harken/kernels/weight_format.h"

namespace harken::kernels {

// Every attention operation has heads of this width, and scales scores by its inverse root.
inline constexpr int64_t head_width = 64;

// How one layer projects a remembered sequence. Both matrices are square.
struct MemoryLayer {
  PackedMatrix key;
  PackedMatrix value;
  Tensor value_bias;  // f32
};

enum class MemoryForm {
  automatic,  // The back end decides.
  cached,     // Keys and values are projected once and kept, for each layer.
  folded,     // Only the sequence is kept; the projections are applied to queries and results.
};

struct MemorySpec {
  int64_t slots = 1;
  int64_t frames = 0;  // The length of each sequence.
  DType type = DType::f16;
  MemoryForm form = MemoryForm::automatic;
  std::vector<MemoryLayer> layers;
  int run = 1;  // How many adjacent rows usually share a slot; a hint for choosing the form.
  // Lets an f16 memory keep 8-bit integers, with a scale for each 64 or 128 values. A back end that
  // has no such kernels keeps f16.
  bool rounded = false;
};

struct MemoryState;

// Slots of sequences that cross-attention reads. Copies share the device memory.
using Memory = std::shared_ptr<const MemoryState>;

}  // namespace harken::kernels
