// What the cases of matmul and linear share.
#pragma once

#include <optional>

#include "tests/table.h"

namespace harken::kernels::testing {

// Operands are scaled so that products are about 1, whatever their length.
inline constexpr float unit_gain = 1.7F;

struct Finish {
  std::optional<Layout> bias;
  bool gelu = false;
  std::optional<Layout> add;
  Layout out;
  bool in_place = false;   // `out` starts with values and is also `add`.
  bool full_bias = false;  // The bias has a value for each row as well.
  double size = 1;         // Of the products.
  Activation activation = Activation::none;
  Precision floor = Precision::f32;
};

// Makes the epilogue's tensors, and expects its output.
inline Epilogue finish_with(Rig& rig, const Finish& finish, const Shape& shape, int64_t depth) {
  Epilogue epilogue{.gelu = finish.gelu, .activation = finish.activation};
  if (finish.bias)
    epilogue.bias = rig.input(finish.full_bias ? shape : Shape{shape.back()}, *finish.bias);
  if (finish.add) epilogue.add = rig.input({shape.end() - 2, shape.end()}, *finish.add);
  epilogue.out = finish.in_place ? rig.input(shape, finish.out) : rig.output(shape, finish.out);
  if (finish.in_place) epilogue.add = epilogue.out;
  rig.expect(epilogue.out, {.scale = 2 * finish.size, .terms = depth, .floor = finish.floor});
  return epilogue;
}

inline Finish random_finish(Random& random) {
  Finish finish{.gelu = random.one_in(3),
                .out = random_layout(random),
                .in_place = random.one_in(4),
                .full_bias = random.one_in(4)};
  if (random.one_in(2)) finish.bias = random_layout(random);
  if (random.one_in(2)) finish.add = random_layout(random);
  return finish;
}

}  // namespace harken::kernels::testing
