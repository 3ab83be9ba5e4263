#include <cmath>

#include "tests/product.h"

namespace harken::kernels::testing {
namespace {

struct Product {
  Shape a_shape, b_shape;
  Layout a, b;
  Finish finish;
};

void multiply(Rig& rig, const Product& product) {
  const int64_t depth = product.a_shape.back();
  const Tensor a = rig.input(product.a_shape, product.a);
  const Tensor b = rig.input(product.b_shape, product.b, {3 / std::sqrt(depth + 1e-9F)});
  Shape shape{std::max(a.shape[0], b.shape[0]), std::max(a.shape[1], b.shape[1]), a.rows(),
              b.columns()};
  shape.erase(shape.begin(), shape.end() - std::max(a.rank, b.rank));
  rig.program.matmul(a, b, finish_with(rig, product.finish, shape, depth));
}

void multiply_at_random(Rig& rig) {
  Random& random = rig.random;
  const int64_t rows = random_size(random, 70);
  const int64_t columns = random_size(random, 140);
  const int64_t depth = random_size(random, 140);
  const int64_t outer = random.between(1, 2);
  const int64_t inner = random.between(1, 3);
  const auto batched = [&](int64_t height, int64_t width) {
    return Shape{random.one_in(3) ? 1 : outer, random.one_in(3) ? 1 : inner, height, width};
  };
  multiply(rig, {batched(rows, depth), batched(depth, columns), random_layout(random),
                 random_layout(random), random_finish(random)});
}

}  // namespace

void add_matmul_cases(Table& table) {
  const auto add = [&](const std::string& name, const Product& product) {
    table.add({"matmul", name, [product](Rig& rig) { multiply(rig, product); }});
  };
  const Layout half_flipped{.type = f16, .transposed = true};

  add("one_element", {{1, 1}, {1, 1}});
  add("no_rows", {{0, 5}, {5, 7}});
  add("no_columns", {{3, 5}, {5, 0}});
  add("no_depth", {{3, 0}, {0, 7}, {}, {}, {.bias = Layout{}, .gelu = true, .add = ragged}});
  add("outer_product", {{37, 1}, {1, 41}});
  add("one_row", {{1, 257}, {257, 67}, {}, {}, {.bias = Layout{}}});
  add("one_row_transposed", {{1, 264}, {264, 67}, {}, half_flipped});
  add("one_column", {{67, 131}, {131, 1}});
  add("primes", {{37, 53}, {53, 41}});
  add("a_transposed", {{37, 53}, {53, 41}, flipped});
  add("b_transposed", {{37, 53}, {53, 41}, {}, flipped});
  add("all_transposed", {{37, 53}, {53, 41}, flipped, flipped, {.out = flipped}});
  add("whole_tiles", {{128, 96}, {96, 256}, {}, {}, {.bias = Layout{}}});
  add("whole_tiles_transposed", {{128, 64}, {64, 128}, flipped, flipped});
  add("past_tiles", {{132, 72}, {72, 260}, {}, {}, {.bias = Layout{}, .add = Layout{}}});
  add("f16", {{136, 72}, {72, 136}, half, half, {.out = half}});
  add("f16_b_transposed", {{131, 64}, {64, 150}, half, half_flipped});
  add("f16_odd", {{19, 35}, {35, 21}, half_ragged, half_ragged, {.out = half_ragged}});
  add("mixed_types", {{33, 40}, {40, 24}, half, {}, {.bias = half, .add = half}});
  add("strided", {{17, 29},
                  {29, 13},
                  {.offset = 1, .step = 2},
                  {.gap = 1, .step = 3},
                  {.bias = Layout{.step = 2}, .add = flipped, .out = {.gap = 2, .step = 2}}});
  add("epilogue",
      {{35, 47},
       {47, 66},
       ragged,
       ragged,
       {.bias = ragged, .gelu = true, .add = ragged, .out = ragged, .full_bias = true}});
  add("in_place", {{35, 48}, {48, 66}, {}, {}, {.in_place = true}});
  add("batches", {{2, 3, 17, 24}, {2, 3, 24, 20}, {}, {}, {.add = Layout{}}});
  add("broadcast", {{2, 1, 9, 19}, {1, 3, 19, 11}, ragged, flipped, {.bias = Layout{}}});
  add("deep", {{5, 4099}, {4099, 9}});
  table.add_random("matmul", multiply_at_random);

  if (!table.large) return;
  add("large_f32", {{1536, 1280}, {1280, 1280}, {}, {}, {.bias = Layout{}}});
  add("large_f16", {{1500, 1280}, {1280, 1280}, half, half_flipped, {.out = half}});
  add("large_batches", {{70001, 2, 3}, {70001, 3, 2}});
}

}  // namespace harken::kernels::testing
