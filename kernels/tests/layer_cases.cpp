// Programs shaped like a transformer's layers, so that fusions and reused scratch are tested.
#include "core/require.h"
#include "tests/decoder_state.h"

namespace harken::kernels::testing {
namespace {

struct Model {
  int64_t width;
  Encoding encoding;
  DType type;
};

// Each of a layer's dozen steps rounds, and adds its error to those before.
Tolerance after(int layers, const Model& model) {
  return {8.0 * layers, 4 * model.width, precision_of(model.type)};
}

Tensor normed(Rig& rig, const Tensor& x) {
  return rig.program.layer_norm(x, {.gain = rig.input({x.columns()}, {}, {0.3F, 1}),
                                    .bias = rig.input({x.columns()}, {}, {0.3F})});
}

Tensor dense(Rig& rig, const Model& model, const Tensor& x, int64_t outputs,
             Epilogue epilogue = {}) {
  epilogue.bias = rig.input({outputs}, {}, {0.3F});
  return rig.program.linear(x, rig.matrix(outputs, x.columns(), model.encoding), epilogue);
}

Tensor mlp(Rig& rig, const Model& model, const Tensor& x) {
  const Tensor hidden = dense(rig, model, normed(rig, x), 4 * model.width, {.gelu = true});
  return dense(rig, model, hidden, model.width, {.add = x, .out = x});
}

Tensor third(const Tensor& qkv, int64_t part) {
  return qkv.slice(-1, part * qkv.columns() / 3, qkv.columns() / 3);
}

void encode(Rig& rig, const Model& model, int64_t clips, int64_t frames) {
  Program& program = rig.program;
  const Tensor features = rig.input({clips, 2 * frames, 16}, {}, {2});
  Tensor x = dense(rig, model, program.unfold(features, 3, 1), model.width, {.gelu = true});
  x = dense(rig, model, program.unfold(x, 3, 2), model.width,
            {.gelu = true, .add = rig.input({frames, model.width})});
  const Tensor qkv = dense(rig, model, normed(rig, x), 3 * model.width);
  const Tensor mixed = program.attention(third(qkv, 0), third(qkv, 1), third(qkv, 2));
  x = mlp(rig, model, dense(rig, model, mixed, model.width, {.add = x}));
  rig.expect_result(normed(rig, x), after(1, model));
}

// Where each row of a step reads and writes. The replay is the next step.
struct Step {
  Tensor tokens, cells, slots;
  CacheTable table;
  std::vector<int32_t> past_cells;
  int64_t capacity = 0;
};

// Rows are beams with pasts of their own, or consecutive tokens of one prompt. The third is
// padding.
Step step_of(Rig& rig, int32_t rows, bool prompt) {
  constexpr int32_t past = 6;
  const int32_t span = prompt ? past + (2 * rows) : past + 2;
  Step step{.capacity = prompt ? span : span * rows};
  const std::vector<int32_t> cells = shuffled_cells(rig.random, step.capacity);
  for (int32_t i = 0; i < step.capacity; ++i) {
    if (i % span < past) step.past_cells.push_back(cells[i]);
  }
  const auto by_row = [&](const std::function<int32_t(int32_t, int32_t)>& value, int32_t padding) {
    std::array<std::vector<int32_t>, 2> turns;
    for (int32_t i = 0; i < 2 * rows; ++i) {
      turns[i / rows].push_back(!prompt && i % rows == 2 ? padding : value(i % rows, i / rows));
    }
    Tensor words = rig.words(turns[0]);
    rig.change_for_replay(words, turns[1]);
    return words;
  };
  const auto start = [&](int32_t row, int32_t /*turn*/) { return prompt ? 0 : row * span; };
  const auto position = [&](int32_t row, int32_t turn) {
    return past + (prompt ? (turn * rows) + row : turn);
  };
  step.tokens =
      by_row([](int32_t row, int32_t turn) { return ((row * 37) + (turn * 101)) % 301; }, -1);
  step.cells = by_row(
      [&](int32_t row, int32_t turn) { return cells[start(row, turn) + position(row, turn)]; }, -1);
  step.slots =
      by_row([&](int32_t row, int32_t turn) { return ((prompt ? 0 : row / 5) + turn) % 2; }, -1);
  step.table = {rig.words(cells), by_row(start, -1), by_row(position, 0)};
  return step;
}

void decode(Rig& rig, const Model& model, int32_t rows, bool prompt, MemoryForm form) {
  constexpr int layers = 2;
  constexpr int64_t frames = 41;
  Program& program = rig.program;
  const Memory memory =
      memory_with(rig, {2, frames, model.type, form}, layers, model.width, model.encoding);
  program.remember(memory, rig.input({2, frames, model.width}, {model.type}, {2}),
                   rig.words({1, 0}));

  const Step step = step_of(rig, rows, prompt);
  const PackedMatrix embedding = rig.matrix(301, model.width, model.encoding);
  const Tensor places = rig.input({6 + (2 * rows), model.width}, {}, {2});
  Tensor x = program.gather(embedding, step.tokens, program.gather(places, step.table.positions));
  for (int layer = 0; layer < layers; ++layer) {
    const Cache cache = cache_with(rig, step.past_cells, {step.capacity, model.width}, model.type);
    const Tensor qkv = dense(rig, model, normed(rig, x), 3 * model.width);
    program.cache_write(cache, third(qkv, 1), third(qkv, 2), step.cells);
    x = dense(rig, model, program.self_attention(third(qkv, 0), cache, step.table), model.width,
              {.add = x});
    const Tensor q = dense(rig, model, normed(rig, x), model.width);
    const Tensor heard = program.cross_attention(q, memory, layer, step.slots, prompt ? rows : 5);
    x = mlp(rig, model, dense(rig, model, heard, model.width, {.add = x}));
    rig.expect(cache.keys, after(layer + 1, model));
    rig.expect(cache.values, after(layer + 1, model));
  }
  const Tensor logits = rig.output({rows, embedding.rows});
  program.linear(normed(rig, x), embedding, {.out = logits});
  rig.expect(logits, after(layers, model));
}

// All that one product can absorb.
void norm_and_cache(Rig& rig, const Model& model) {
  const Cache cache = cache_with(rig, {}, {5, model.width}, model.type);
  const Tensor qkv = dense(rig, model, normed(rig, rig.input({3, model.width})), 3 * model.width);
  rig.program.cache_write(cache, third(qkv, 1), third(qkv, 2), rig.words({4, -1, 1}));
  const Tolerance tolerance{4, model.width, precision_of(model.type)};
  rig.expect_result(qkv, tolerance);
  rig.expect(cache.keys, tolerance);
  rig.expect(cache.values, tolerance);
}

// Neighbours that look fusible, where a fused kernel would be wrong.
void tempt_fusion(Rig& rig, const Model& model, int64_t rows) {
  const Tolerance tolerance = after(1, model);
  const Tensor x = rig.input({rows, model.width});
  rig.fill(x.select(1, 5), 800);
  const Tensor shared = normed(rig, x);
  rig.expect_result(dense(rig, model, shared, 40), tolerance);
  rig.expect_result(shared, tolerance);

  const Tensor twice = normed(rig, rig.input({rows, model.width}, {.gap = 3}));
  rig.expect_result(dense(rig, model, twice, model.width, {.add = twice}), tolerance);
  const Tensor other = rig.input({rows, 32});
  rig.expect_result(dense(rig, model, other, model.width, {.add = normed(rig, x)}), tolerance);
  const Tensor part = normed(rig, rig.input({rows, model.width})).slice(1, 32, 64);
  rig.expect_result(dense(rig, model, part, 24), tolerance);
  const Tensor halved =
      normed(rig, rig.input({rows, model.width})).reshaped({2 * rows, model.width / 2});
  rig.expect_result(dense(rig, model, halved, 24), tolerance);

  const Tensor overwritten = rig.input({rows, model.width});
  dense(rig, model, normed(rig, overwritten), model.width, {.out = overwritten});
  rig.expect(overwritten, tolerance);
}

}  // namespace

void add_layer_cases(Table& table) {
  Model model{};
  const auto add = [&](const char* operation, const std::string& name,
                       const std::function<void(Rig&)>& build) {
    table.add({operation,
               fmt::format("{}_{}_{}", name, model.encoding.name(), kernels::name_of(model.type)),
               build, model.type});
  };
  const auto add_decoder = [&](const std::string& name, int32_t rows, bool prompt,
                               MemoryForm form) {
    add("decoder_layers", name, [=](Rig& rig) { decode(rig, model, rows, prompt, form); });
  };
  const std::vector<Encoding> usual = usual_encodings();
  for (const Model& each : {Model{128, usual[0], f32},
                            {128, usual[1], f16},
                            {128, usual[2], f32},
                            {128, usual[3], f16}}) {
    model = each;
    add("encoder_layer", "clips", [=](Rig& rig) { encode(rig, model, 2, 37); });
    add_decoder("one_row", 1, false, MemoryForm::automatic);
    add_decoder("beams", 7, false, MemoryForm::cached);
    add("fusion", "norm_and_cache", [=](Rig& rig) { norm_and_cache(rig, model); });
    add("fusion", "three_rows", [=](Rig& rig) { tempt_fusion(rig, model, 3); });
  }
  model = {128, usual[1], f16};
  add_decoder("prompt", 21, true, MemoryForm::automatic);
  add_decoder("folded", 10, false, MemoryForm::folded);
  add("fusion", "one_row", [=](Rig& rig) { tempt_fusion(rig, model, 1); });
  add("fusion", "many_rows", [=](Rig& rig) { tempt_fusion(rig, model, 40); });

  if (!table.large) return;
  for (const Model& each : {Model{384, usual[2], f16}, {1280, usual[1], f16}}) {
    model = each;
    const std::string name = fmt::format("large_{}", model.width);
    add("encoder_layer", name, [=](Rig& rig) { encode(rig, model, 1, 1500); });
    for (const int32_t rows : {1, 5, 32}) {
      add_decoder(fmt::format("{}_rows_{}", name, rows), rows, false, MemoryForm::automatic);
    }
  }
}

}  // namespace harken::kernels::testing
