// The tensors that the network reads, and how each is made from those that transformers saves.
// A converted file holds them ready made.
#pragma once

#include <functional>
#include <variant>

#include "models/parakeet/weights.h"

namespace harken::parakeet {

struct Entry {
  std::string name;
  int64_t rows = 0;  // None for what is not a packed matrix.
  int64_t columns = 0;
  // Gives its values from transformers' tensors. Without one it is theirs of the same name.
  std::function<std::vector<float>(const checkpoint::Tensors&)> recipe;
  kernels::WeightFormat narrowest = kernels::WeightFormat::int4;
  std::variant<kernels::PackedMatrix*, kernels::Tensor*> place;

  [[nodiscard]] std::vector<float> floats(const Checkpoint& checkpoint) const;
  [[nodiscard]] kernels::HostMatrix matrix(const Checkpoint& checkpoint,
                                           kernels::WeightFormat format) const;
};

// Each has its place in `weights`, of which only the configuration need be set.
std::vector<Entry> entries_of(Weights& weights);
// With no places.
std::vector<Entry> entries_of(const Config& config);

}  // namespace harken::parakeet
