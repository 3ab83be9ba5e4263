// Products with packed weights, and packing on the device.
#include <cmath>

#include "tests/product.h"

namespace harken::kernels::testing {
namespace {

constexpr Layout plain{};

struct Linear {
  Shape x_shape;
  int64_t outputs = 0;
  Layout x;
  Finish finish;
};

void project(Rig& rig, const Linear& linear, const Encoding& encoding) {
  const int64_t depth = linear.x_shape.back();
  const Tensor x = rig.input(linear.x_shape, linear.x);
  Shape shape = linear.x_shape;
  shape.back() = linear.outputs;
  rig.program.linear(x, rig.matrix(linear.outputs, depth, encoding, unit_gain),
                     finish_with(rig, linear.finish, shape, depth));
}

void project_at_random(Rig& rig) {
  Random& random = rig.random;
  const std::vector<Encoding> encodings = all_encodings();
  const Linear linear{{random.between(1, 2), random_size(random, random.among({4, 20, 70})),
                       random_size(random, 300)},
                      random_size(random, 200),
                      random_layout(random),
                      random_finish(random)};
  project(rig, linear, encodings[random.bits() % encodings.size()]);
}

// One input of each row is 800, as in a residual stream. Some sums pass the range of f16.
void project_outliers(Rig& rig, int64_t rows, const Encoding& encoding) {
  constexpr int64_t depth = 128;
  constexpr float gain = 1000;
  const Tensor x = rig.input({rows, depth}, half);
  rig.fill(x.select(1, 77), 800);
  const Finish finish{.size = 800 * gain / std::sqrt(depth)};
  rig.program.linear(x, rig.matrix(72, depth, encoding, gain),
                     finish_with(rig, finish, {rows, 72}, depth));
}

// A row of zeros has no scale to quantise it by.
void project_zero_rows(Rig& rig, int64_t rows, const Encoding& encoding) {
  const Tensor x = rig.input({rows, 64});
  rig.fill(x.select(0, 1), 0);
  rig.program.linear(x, rig.matrix(40, 64, encoding, unit_gain),
                     finish_with(rig, {.bias = plain}, {rows, 40}, 64));
}

// Packs twice into one matrix, so that each product must wait for its packing and each packing for
// the product before.
void pack_on_device(Rig& rig, WeightFormat format, const Shape& shape, const Layout& layout) {
  const PackedMatrix packed = rig.device().allocate_packed(format, shape[0], shape[1]);
  for (const int64_t rows : {3, 35}) {
    rig.program.pack(rig.input(shape, layout, {3 / std::sqrt(static_cast<float>(shape[1]))}),
                     packed);
    const Tensor out = rig.output({rows, shape[0]});
    rig.program.linear(rig.input({rows, shape[1]}), packed, {.out = out});
    const bool rounded = format == WeightFormat::f16 && layout.type == f32;
    rig.expect(out, {2, shape[1], rounded ? Precision::f16 : Precision::f32});
  }
}

void add_pack_cases(Table& table) {
  const auto add = [&](const char* name, WeightFormat format, const Shape& shape,
                       const Layout& layout, size_t limit = 0) {
    table.add(
        {"pack", name, [=](Rig& rig) { pack_on_device(rig, format, shape, layout); }, f32, limit});
  };
  add("f32", WeightFormat::f32, {67, 45}, {.offset = 1, .gap = 2});
  add("f32_to_f16", WeightFormat::f16, {130, 64}, {.transposed = true});
  add("f16", WeightFormat::f16, {33, 71}, {.type = f16, .offset = 1});
  add("f16_to_f32", WeightFormat::f32, {1, 9}, {.type = f16, .step = 2});
  add("bands", WeightFormat::f32, {700, 40}, half, 256 << 10);
}

}  // namespace

void add_linear_cases(Table& table) {
  Encoding encoding;
  const auto add_case = [&](const std::string& name, const std::function<void(Rig&)>& build,
                            size_t limit = 0) {
    table.add({"linear", name + "_" + encoding.name(), build, f32, limit});
  };
  const auto add = [&](const std::string& name, const Linear& linear, size_t limit = 0) {
    add_case(name, [=](Rig& rig) { project(rig, linear, encoding); }, limit);
  };
  const Finish residual{.bias = plain, .in_place = true};
  const Finish hidden{.bias = plain, .gelu = true, .out = half};

  for (const Encoding& each : all_encodings()) {
    encoding = each;
    add("one_row", {{1, 384}, 131, {}, {.bias = plain}});
    add("primes", {{3, 211}, 37, ragged, {.out = ragged}});
    add("many_rows", {{67, 160}, 136, half, {.bias = plain}});
  }
  for (const Encoding& each : usual_encodings()) {
    encoding = each;
    add("one_element", {{1, 1}, 1});
    add("one_row_f16", {{1, 1280}, 72, half, hidden});
    add("short_row", {{1, 160}, 37, half, residual});
    add("beams", {{5, 384}, 192, half, residual});
    add("sixteen_rows", {{16, 128}, 67, {}, {.add = plain}});
    add("odd_tiles", {{131, 77}, 133, {}, {.bias = plain, .gelu = true, .add = ragged}});
    add("whole_tiles", {{128, 128}, 256, half, hidden});
    add("silu", {{70, 128}, 256, half, {.out = half, .activation = Activation::silu}});
    add("relu",
        {{3, 128}, 72, half, {.bias = plain, .full_bias = true, .activation = Activation::relu}});
    add("clips", {{2, 37, 240}, 64, half, {.bias = plain, .gelu = true, .add = plain}});
    add("strided", {{2, 2, 9, 45},
                    21,
                    {.type = f16, .offset = 1, .gap = 1, .transposed = true},
                    {.bias = half, .out = {.type = f16, .offset = 1, .transposed = true}}});
    add("deep", {{2, 5120}, 40, {}, residual});
    add("bands", {{5, 256}, 2003, {}, residual}, 256 << 10);
    add_case("outliers_1", [=](Rig& rig) { project_outliers(rig, 1, encoding); });
    for (const int64_t rows : {2, 40}) {
      add_case(fmt::format("outliers_{}", rows),
               [=](Rig& rig) { project_outliers(rig, rows, encoding); });
      add_case(fmt::format("zero_row_{}", rows),
               [=](Rig& rig) { project_zero_rows(rig, rows, encoding); });
    }
  }
  encoding = {WeightFormat::f16};
  add("no_rows", {{0, 8}, 5});
  add("no_outputs", {{3, 8}, 0});
  add("no_depth", {{3, 0}, 5, {}, {.bias = plain}});
  add("vocabulary", {{2, 32}, 51866, half});
  table.add_random("linear", project_at_random);
  add_pack_cases(table);

  if (!table.large) return;
  for (const Encoding& each : usual_encodings()) {
    encoding = each;
    add("large_1500x1280x1280", {{1500, 1280}, 1280, half, residual});
    if (each.format == WeightFormat::f32) continue;
    for (const int64_t rows : {1, 5, 37, 160}) {
      add(fmt::format("large_{}x51866x1280", rows), {{rows, 1280}, 51866, half});
    }
    for (const int64_t rows : {1, 32, 1500}) {
      add(fmt::format("large_{}x5120x1280", rows), {{rows, 1280}, 5120, half, hidden});
      add(fmt::format("large_{}x1280x5120", rows), {{rows, 5120}, 1280, half, residual});
    }
  }
}

}  // namespace harken::kernels::testing
