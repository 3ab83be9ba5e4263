// The variants of each operation, and the list of tasks that a program becomes.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/backend.h"
#include "cpu/context.h"

namespace harken::kernels::cpu {

std::vector<Variant> variants_of(const Operation& operation, const Tier& tier);

struct Task {
  Operation operation;
  Arithmetic arithmetic = Arithmetic::floats;
  std::optional<LayerNorm> norm;  // The step before, fused into this product.
  size_t step = 0;
  std::span<const std::byte> expected;  // Weights that idle threads should fetch.

  void run(const Context& context) const;
};

struct TaskList : Replay {
  TaskList(std::span<const Step> steps, const Tier& tier);

  std::vector<Task> tasks;
};

}  // namespace harken::kernels::cpu
