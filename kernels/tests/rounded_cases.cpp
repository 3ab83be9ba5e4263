// Products and memories in 8 bits, held against the same in full precision.
#include <cmath>
#include <numbers>

#include "tests/decoder_state.h"
#include "tests/product.h"

namespace harken::kernels::testing {
namespace {

constexpr Layout plain{};

struct Product {
  Shape x_shape;
  int64_t outputs = 0;
  Layout x = half;
  Finish finish;
  Encoding encoding{WeightFormat::f16};
};

// Both operands are rounded, and their errors add in quadrature.
void project(Rig& rig, const Tensor& x, Product product, Rounding rounding) {
  Shape shape = x.sizes();
  shape.back() = product.outputs;
  product.finish.size *= std::numbers::sqrt2;
  product.finish.floor = rounding == Rounding::fp8 ? Precision::fp8 : Precision::int8;
  rig.program.linear(
      x, rig.rounded_matrix(product.outputs, x.columns(), product.encoding, rounding, unit_gain),
      finish_with(rig, product.finish, shape, x.columns()));
}

// Neighbouring rows differ ten thousandfold in size, one is all zeros, and the large ones have an
// input of 800. A row that met another's scale would lose everything.
void project_outliers(Rig& rig, int64_t depth, Rounding rounding) {
  constexpr int64_t rows = 150, outputs = 72;
  const Tensor x = rig.input({rows, 2, depth}, half);
  rig.fill(x.select(1, 0), [&](int64_t i) {
    return i % depth == i / depth % depth ? 800 : 10 * rig.random.unit();
  });
  rig.fill(x.select(1, 1),
           [&](int64_t i) { return i / depth == 3 ? 0 : 0.05F * rig.random.unit(); });
  const Tensor out = rig.output({rows, 2, outputs});
  rig.program.linear(x,
                     rig.rounded_matrix(outputs, depth, {WeightFormat::f16}, rounding, unit_gain),
                     {.out = out});
  const Precision floor = rounding == Rounding::fp8 ? Precision::fp8 : Precision::int8;
  const double outlier = 800 * unit_gain / std::sqrt(depth);
  rig.expect(out.select(1, 0), {3 * std::hypot(outlier, 10), depth, floor});
  rig.expect(out.select(1, 1), {3 * 0.05, depth, floor});
}

// The stream has one large channel and a mean, as in real models.
void project_normed(Rig& rig, int64_t rows, int64_t depth, DType type, Rounding rounding) {
  const Tensor stream = rig.input({2, rows, depth}, {type}, {20, 3});
  rig.fill(stream.select(2, 5), [&](int64_t) { return 50 + (10 * rig.random.unit()); });
  const Norm norm{rig.input({depth}, {}, {0.2F, 0.5F}), rig.input({depth}, {}, {0.2F})};
  project(rig, rig.program.layer_norm(stream, norm),
          {.outputs = 200, .finish = {.bias = plain, .gelu = true, .out = half}}, rounding);
}

void add_product_cases(Table& table, Rounding rounding) {
  const auto add_case = [&](const std::string& name, const std::function<void(Rig&)>& build,
                            size_t limit = 0) {
    table.add({"rounded_linear", name + (rounding == Rounding::fp8 ? "_fp8" : "_int8"), build, f16,
               limit});
  };
  const auto add = [&](const std::string& name, const Product& product, size_t limit = 0) {
    add_case(
        name,
        [=](Rig& rig) { project(rig, rig.input(product.x_shape, product.x), product, rounding); },
        limit);
  };
  const Finish residual{.bias = plain, .in_place = true};
  const Finish half_residual{.bias = plain, .out = half, .in_place = true};
  const Finish hidden{.bias = plain, .gelu = true, .out = half};
  add("one_element", {{1, 1}, 1});
  add("one_row", {{1, 384}, 131, half, {.bias = plain}});
  add("primes", {{3, 211}, 37, ragged, {.out = ragged}});
  add("odd_tiles", {{131, 77}, 133, plain, {.bias = plain, .gelu = true, .add = ragged}});
  add("whole_tiles", {{256, 256}, 384, half, hidden});
  add("many_tiles", {{530, 520}, 328, half, residual});
  add("f16_stream", {{2, 141, 256}, 200, half, half_residual});
  add("silu", {{70, 128}, 256, half, {.out = half, .activation = Activation::silu}});
  add("clips", {{2, 37, 240}, 64, half, {.bias = plain, .gelu = true, .add = plain}});
  add("strided", {{2, 2, 9, 45},
                  21,
                  {.type = f16, .offset = 1, .gap = 1, .transposed = true},
                  {.bias = half, .out = {.type = f16, .offset = 1, .transposed = true}}});
  add("deep", {{40, 5120}, 40, half, residual});
  add("bands", {{5, 256}, 2003, half, residual}, 256 << 10);
  for (const Encoding& encoding : usual_encodings())
    add("from_" + encoding.name(), {{67, 164}, 136, half, {.bias = plain}, encoding});
  for (const int64_t depth : {128, 1280})
    add_case(fmt::format("outliers_{}", depth),
             [=](Rig& rig) { project_outliers(rig, depth, rounding); });
  for (const int64_t depth : {100, 384, 1280, 1544}) {
    add_case(fmt::format("normed_{}", depth),
             [=](Rig& rig) { project_normed(rig, 35, depth, f32, rounding); });
  }
  add_case("normed_f16", [=](Rig& rig) { project_normed(rig, 35, 1280, f16, rounding); });
  if (rounding == Rounding::int8) {
    add("deepest", {{3, 10500}, 8});
    table.add_random("rounded_linear", [](Rig& rig) {
      Random& random = rig.random;
      const Shape shape{random.between(1, 2), random_size(random, 300), random_size(random, 600)};
      const Product product{.outputs = random_size(random, 400), .finish = random_finish(random)};
      project(rig, rig.input(shape, random_layout(random)), product, Rounding::int8);
    });
  }
  if (!table.large) return;
  add("large_3000x5120x1280", {{3000, 1280}, 5120, half, hidden});
  // A multiprocessor takes several tiles in turn, and the last are partly outside.
  add("large_stream", {{9001, 256}, 1272, half, residual});
  add("large_f16_stream", {{9001, 256}, 1272, half, half_residual});
  add("large_1500x1280x5120", {{1500, 5120}, 1280, half, residual});
}

struct Cross {
  int64_t heads, frames;
  std::vector<int32_t> slots;  // Of the rows: 0, 1, 3 or negative. Slot 2 is never written.
  int run = 1;
  DType q = f16;
};

// Frames differ in size, and one in 16 has a value of 6, so that a misplaced peak shows.
Memory remembered(Rig& rig, const Cross& cross, MemoryForm form, bool must_fold = false) {
  const int64_t width = cross.heads * head_width;
  Memory memory =
      memory_with(rig, {.slots = 4, .frames = cross.frames, .form = form, .rounded = true}, 1,
                  width, {WeightFormat::f16}, must_fold);
  const Tensor sequences = rig.input({4, cross.frames, width}, {cross.q});
  rig.fill(sequences, [&](int64_t i) {
    const int64_t frame = i / width, column = i % width;
    if (frame % 16 == 5 && column == frame % width) return 6.0F;
    return rig.random.unit() * 0.6F * static_cast<float>(1 + ((frame + (column / 128)) % 3));
  });
  rig.program.remember(memory, sequences, rig.words({3, -1, 0, 1}));
  return memory;
}

// Sharp queries pick out few frames, whose errors do not average away.
void attend(Rig& rig, const Cross& cross, MemoryForm form) {
  const Memory memory = remembered(rig, cross, form);
  const Tensor slots = rig.words(cross.slots);
  rig.change_for_replay(slots, {cross.slots.rbegin(), cross.slots.rend()});
  const Tensor q = rig.input({slots.elements(), cross.heads * head_width}, {cross.q, 8, 16}, {4});
  rig.expect_result(rig.program.cross_attention(q, memory, 0, slots, cross.run),
                    {2, cross.frames + q.columns(), Precision::int8});
}

void add_memory_cases(Table& table, MemoryForm form) {
  const auto add_case = [&](const char* name, const std::function<void(Rig&)>& build) {
    table.add({"rounded_memory", fmt::format("{}_{}", name, name_of(form)), build});
  };
  const auto add = [&](const char* name, const Cross& cross) {
    add_case(name, [=](Rig& rig) { attend(rig, cross, form); });
  };
  add("one_frame", {2, 1, {0}});
  add("one_row", {2, 1500, {3}});
  add("rows", {6, 37, {1, -1, 3, 0, 3}});
  add("wide", {12, 70, {1, 0}});
  add("beams", {2, 131, {3, 3, 3, 3, 3, 0, 0, 0, 0, 0, -1, -1, -1, -1, -1}, 5});
  add("prompt", {2, 70, std::vector<int32_t>(37, 1), 37});
  add("f32_queries", {4, 53, {0, 3, 3}, 1, f32});
  add_case("map", [=](Rig& rig) {
    const Memory memory = remembered(rig, {4, 75}, form);
    const Tensor out = rig.output({2, 11, 75}, {.gap = 3});
    rig.program.attention_map(rig.input({11, 256}, half), memory, 0, rig.words({3}),
                              std::array{2, 0}, out);
    rig.expect(out, {8, 256, Precision::int8});
  });
  if (form == MemoryForm::folded) {
    add_case("recall", [=](Rig& rig) {
      const Memory memory = remembered(rig, {4, 37}, form, true);
      // Half a level of a peak of 6 is under 2^-5.
      rig.expect_result(rig.program.recall(memory, rig.words({1, -1, 3})), {1, 1, Precision::int8});
    });
  }
  if (!table.large) return;
  std::vector<int32_t> batch;
  for (int i = 0; i < 40; ++i) batch.insert(batch.end(), {0, 1, 3, i % 8 == 0 ? -1 : 1});
  add("large_1280_beams", {20, 1500, {3, 3, 3, 3, 3, 1, 1, 1, 1, 1}, 5});
  add("large_1280_batch", {20, 1500, batch});
}

}  // namespace

void add_rounded_cases(Table& table) {
  for (const Rounding rounding : {Rounding::int8, Rounding::fp8})
    add_product_cases(table, rounding);
  for (const MemoryForm form : {MemoryForm::cached, MemoryForm::folded})
    add_memory_cases(table, form);
}

}  // namespace harken::kernels::testing
