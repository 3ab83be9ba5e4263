// The one table of cases that every variant of every back end must pass.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <string>
#include <vector>

#include "tests/rig.h"

namespace harken::kernels::testing {

struct Case {
  std::string operation;  // The test's name is operation.name.
  std::string name;
  std::function<void(Rig&)> build;
  DType activation = f32;
  size_t max_buffer_bytes = 0;  // A low limit splits matrices into bands.
};

struct Table {
  bool large = false;    // Whether to add the shapes of real models, named large_*.
  int random_cases = 0;  // For each operation that has them, named random_*.
  uint32_t seed = 0;
  std::vector<Case> cases;

  void add(Case entry) { cases.push_back(std::move(entry)); }
  // `build` draws its shapes and strides from the rig's numbers.
  void add_random(const std::string& operation, const std::function<void(Rig&)>& build) {
    for (int i = 0; i < random_cases; ++i) {
      add({operation, fmt::format("random_{}_{}", seed, i), build, i % 2 == 0 ? f32 : f16});
    }
  }
};

struct Operand {
  Shape shape;
  Layout layout;
};

inline constexpr Layout half{.type = f16};
inline constexpr Layout ragged{.offset = 3, .gap = 5};
inline constexpr Layout half_ragged{.type = f16, .offset = 1, .gap = 2};
inline constexpr Layout flipped{.transposed = true};

inline DType random_type(Random& random) { return random.among({f32, f16}); }

inline Layout random_layout(Random& random) {
  return {.type = random_type(random),
          .offset = random.among({0, 0, 1, 2, 5, 8}),
          .gap = random.among({0, 0, 1, 3, 8}),
          .step = random.among({1, 1, 1, 2}),
          .transposed = random.one_in(4)};
}

// As often beside a power of two as anywhere else.
inline int64_t random_size(Random& random, int64_t most) {
  if (random.one_in(2)) return random.between(1, most);
  const int64_t power = int64_t{2} << random.between(0, 7);
  return std::min(power + random.between(-1, 1), most);
}

inline Shape random_shape(Random& random) {
  return {random.between(1, 2), random.between(1, 3), random_size(random, 20),
          random_size(random, 600)};
}

inline Precision precision_of(DType type) { return type == f16 ? Precision::f16 : Precision::f32; }

void add_matmul_cases(Table& table);
void add_linear_cases(Table& table);
void add_rounded_cases(Table& table);
void add_row_cases(Table& table);
void add_attention_cases(Table& table);
void add_relative_attention_cases(Table& table);
void add_pick_cases(Table& table);
void add_layer_cases(Table& table);

// The device under test; with a limit, the same back end under a lower max_buffer_bytes.
Device tested_device(size_t max_buffer_bytes = 0);

}  // namespace harken::kernels::testing
