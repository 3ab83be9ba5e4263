// An error in a score moves a result by that much times the spread of the values, so tolerances
// scale with the size of the scores, which is about that of the queries.
#include <algorithm>

#include "core/operations.h"
#include "core/require.h"
#include "tests/decoder_state.h"

namespace harken::kernels::testing {
namespace {

struct Unmasked {
  int64_t clips, queries, keys, heads;
  Layout layout;
  float sharpness = 2;
};

void attend(Rig& rig, const Unmasked& sizes) {
  const int64_t width = sizes.heads * head_width;
  const Tensor q = rig.input({sizes.clips, sizes.queries, width}, sizes.layout, {sizes.sharpness});
  const Tensor kv = rig.input({sizes.clips, sizes.keys, 2 * width}, sizes.layout, {2});
  const Tensor v = kv.slice(-1, width, width);
  rig.fill(v, [&](int64_t) { return 0.5F + rig.random.unit(); });
  rig.expect_result(rig.program.attention(q, kv.slice(-1, 0, width), v),
                    {sizes.sharpness, sizes.keys + head_width});
}

// Each tile of keys scores `rise` above the one before. Kernels that keep an old peak until weights
// grow too large for f16 meet that limit at once, or after some tiles.
void attend_to_rising_keys(Rig& rig, DType type, float rise) {
  constexpr int64_t keys = 700;
  const Tensor q = rig.input({1, 40, head_width}, {type}, {0.1F, 1});
  const Tensor k = rig.input({1, keys, head_width}, {type});
  rig.fill(k, [&](int64_t i) {
    const int64_t tile = i / head_width / 128;
    return (static_cast<float>(tile) * rise / 8) + rig.random.unit();
  });
  const Tensor v = rig.input({1, keys, head_width}, {type}, {1, 0.5F});
  rig.expect_result(rig.program.attention(q, k, v), {rise, keys + head_width});
}

void add_unmasked_cases(Table& table) {
  for (const DType type : {f32, f16}) {
    const auto add = [&](const char* name, Unmasked sizes) {
      sizes.layout.type = type;
      table.add({"attention", fmt::format("{}_{}", name, kernels::name_of(type)),
                 [=](Rig& rig) { attend(rig, sizes); }});
    };
    add("one_key", {1, 1, 1, 1});
    add("primes", {2, 37, 53, 3, {.offset = 8, .gap = 24}});
    add("whole_tiles", {1, 128, 128, 2});
    add("past_tiles", {1, 131, 261, 1});
    add("many_keys", {1, 5, 1500, 1});
    add("sharp", {1, 20, 200, 2, {}, 60});
    add("unaligned", {1, 7, 9, 1, {.offset = 1, .gap = 1}});
    for (const int rise : {3, 12}) {
      table.add({"attention", fmt::format("rising_{}_{}", rise, kernels::name_of(type)),
                 [=](Rig& rig) { attend_to_rising_keys(rig, type, static_cast<float>(rise)); }});
    }
    if (!table.large) continue;
    add("large_1500x20", {1, 1500, 1500, 20});
    add("large_clips", {3, 1500, 1500, 2});
  }
  table.add_random("attention", [](Rig& rig) {
    Random& random = rig.random;
    attend(rig, {random.between(1, 2), random_size(random, 140), random_size(random, 260),
                 random.between(1, 2), random_layout(random)});
  });
}

void write_cache(Rig& rig, int64_t width, DType from, DType to) {
  const Cache cache = cache_with(rig, {1, 4}, {13, width}, to);
  const Tensor qkv = rig.input({5, 3 * width}, {from});
  const Tensor cells = rig.words({12, -1, 0, 4, 7});
  rig.change_for_replay(cells, {-1, 3, 2, -5, 12});
  rig.program.cache_write(cache, qkv.slice(1, width, width), qkv.slice(1, 2 * width, width), cells);
  rig.expect(cache.keys, {});
  rig.expect(cache.values, {});
}

struct Causal {
  int64_t heads;
  std::vector<int32_t> positions;  // Negative for a padding row.
  DType q, cache;
  float sharpness = 2;
};

// Rows read overlapping runs of one table, as beams and prompts do.
void attend_to_cache(Rig& rig, const Causal& causal) {
  const int64_t width = causal.heads * head_width;
  const int32_t longest = *std::max_element(causal.positions.begin(), causal.positions.end());
  std::vector<int32_t> cells = shuffled_cells(rig.random, longest + 20);
  cells.resize(longest + 9);
  const Cache cache = cache_with(rig, cells, {longest + 20, width}, causal.cache);
  std::vector<int32_t> starts;
  std::vector<int32_t> positions;
  for (const int32_t position : causal.positions) {
    starts.push_back(position < 0 ? -1 : static_cast<int32_t>(rig.random.between(0, 8)));
    positions.push_back(std::max(position, 0));
  }
  const CacheTable table{rig.words(cells), rig.words(starts), rig.words(positions)};
  rig.change_for_replay(table.starts, {starts.rbegin(), starts.rend()});
  rig.change_for_replay(table.positions, {positions.rbegin(), positions.rend()});
  rig.change_for_replay(table.table, {cells.rbegin(), cells.rend()});
  const Tensor q =
      rig.input({std::ssize(starts), width}, {causal.q, 8, 2 * width}, {causal.sharpness});
  rig.expect_result(rig.program.self_attention(q, cache, table),
                    {causal.sharpness, longest + head_width});
}

void add_cache_cases(Table& table) {
  for (const auto& types : {std::pair{f32, f32}, {f32, f16}, {f16, f16}, {f16, f32}}) {
    const DType rows = types.first;
    const DType cache = types.second;
    const std::string name = fmt::format("{}_{}", kernels::name_of(rows), kernels::name_of(cache));
    table.add({"cache_write", name,
               [=](Rig& rig) { write_cache(rig, rows == f32 ? 192 : 1280, rows, cache); }});
    table.add({"self_attention", name, [=](Rig& rig) {
                 attend_to_cache(rig, {3, {0, 1, -1, 31, 32, 66, 129}, rows, cache});
               }});
  }
  const auto add = [&](const char* name, const Causal& causal) {
    table.add({"self_attention", name, [=](Rig& rig) { attend_to_cache(rig, causal); }});
  };
  std::vector<int32_t> prompt(223);
  std::iota(prompt.begin(), prompt.end(), 0);
  add("first_token", {1, {0}, f32, f16});
  add("longest", {2, {511, 447}, f16, f16});
  add("sharp", {2, {100, 7}, f32, f32, 60});
  add("prompt", {1, {prompt.begin(), prompt.begin() + 37}, f16, f16});
  if (!table.large) return;
  add("large_one_row", {20, {447}, f16, f16});
  add("large_prompt", {20, prompt, f16, f16});
}

struct Cross {
  int64_t heads, frames;
  std::vector<int32_t> slots;  // Of the rows: 0, 1, 3 or negative. Slot 2 is never written.
  int run = 1;
  DType type = f16;
  Encoding encoding{WeightFormat::f16};
  DType q = f16;
};

Memory remembered(Rig& rig, const Cross& cross, MemoryForm form, int layers) {
  const int64_t width = cross.heads * head_width;
  Memory memory =
      memory_with(rig, {4, cross.frames, cross.type, form}, layers, width, cross.encoding);
  const Tensor slots = rig.words({3, -1, 0, 1});
  if (layers > 1) rig.change_for_replay(slots, {-1, 1, 3, -1});
  rig.program.remember(memory, rig.input({4, cross.frames, width}, {cross.q}, {2}), slots);
  return memory;
}

void attend_to_memory(Rig& rig, const Cross& cross, MemoryForm form) {
  const int layers = cross.frames < 1500 ? 2 : 1;
  const int64_t width = cross.heads * head_width;
  const Memory memory = remembered(rig, cross, form, layers);
  const Tensor slots = rig.words(cross.slots);
  if (layers > 1) rig.change_for_replay(slots, {cross.slots.rbegin(), cross.slots.rend()});
  for (int layer = 0; layer < layers; ++layer) {
    const Tensor q = rig.input({slots.elements(), width}, {cross.q, 8, 16}, {2});
    // The projections round too, and values reach 4.
    rig.expect_result(rig.program.cross_attention(q, memory, layer, slots, cross.run),
                      {4, cross.frames + width, precision_of(cross.type)});
  }
}

// Without the projections, which are too much for a simulator. The keys take two steps.
void attend_to_banks(Rig& rig, int run) {
  const Memory memory = memory_with(rig, {2, 131, f16, MemoryForm::cached}, 1, head_width, {});
  for (const Tensor& bank : {memory->keys[0], memory->values[0]})
    rig.program.copy(rig.input({131, head_width}, {f16}, {1, 0.5F}), bank.select(0, 1));
  const Tensor q = rig.input({3, head_width}, {f16}, {2});
  rig.expect_result(rig.program.cross_attention(q, memory, 0, rig.words({1, 1, -1}), run),
                    {2, 131 + head_width});
}

void map_attention(Rig& rig, DType type, MemoryForm form) {
  const Memory memory =
      remembered(rig, {.heads = 3, .frames = 75, .type = type, .q = type}, form, 2);
  const Tensor slot = rig.words({3});
  rig.change_for_replay(slot, {1});
  const Tensor out = rig.output({2, 11, 75}, {.gap = 3});
  rig.program.attention_map(rig.input({11, 192}, {type}), memory, 1, slot, std::array{2, 0}, out);
  rig.expect(out, {12, 256, precision_of(type)});  // Unscaled scores are about 6.
}

std::vector<int32_t> runs_of(int run, const std::vector<int32_t>& slots) {
  std::vector<int32_t> rows;
  for (const int32_t slot : slots) rows.insert(rows.end(), run, slot);
  return rows;
}

void add_memory_cases(Table& table, MemoryForm form) {
  const auto add = [&](const char* name, const Cross& cross) {
    table.add({"cross_attention", fmt::format("{}_{}", name, name_of(form)),
               [=](Rig& rig) { attend_to_memory(rig, cross, form); }});
  };
  add("one_frame", {1, 1, {0}});
  add("one_row", {2, 1500, {3}});
  add("rows", {6, 37, {1, -1, 3, 0, 3}});
  add("beams", {2, 131, runs_of(5, {3, 0, -1}), 5});
  add("uneven_runs", {2, 64, {0, 0, 0, 1, 3, 3, 3, 3, 3, 3, 3, -1, 3, 0, 0}, 5});
  add("prompt", {2, 70, runs_of(37, {1}), 37});
  add("prompt_with_no_hint", {1, 70, runs_of(19, {1, 0})});
  add("f32", {2, 53, {0, 3, 3}, 2, f32, {WeightFormat::f32}, f32});
  add("f32_queries", {3, 53, {0, 3, 3}, 1, f16, {WeightFormat::int8}, f32});
  add("f32_memory", {1, 53, {0, 3, 3}, 1, f32, {WeightFormat::int4, 32, true}, f16});
  for (const DType type : {f32, f16}) {
    table.add({"attention_map", fmt::format("{}_{}", kernels::name_of(type), name_of(form)),
               [=](Rig& rig) { map_attention(rig, type, form); }});
  }
  if (!table.large) return;
  std::vector<int32_t> batch;
  for (int i = 0; i < 40; ++i) batch.insert(batch.end(), {0, 1, 3, i % 8 == 0 ? -1 : 1});
  add("large_384_one_row", {6, 1500, {1}});
  add("large_384_batch", {6, 1500, batch});
  add("large_384_prompt", {6, 1500, runs_of(223, {3}), 223});
  add("large_1280_one_row", {20, 1500, {1}});
  add("large_1280_beams", {20, 1500, runs_of(5, {3, 0, -1, 1}), 5});
  add("large_1280_batch", {20, 1500, batch});
}

}  // namespace

void add_attention_cases(Table& table) {
  add_unmasked_cases(table);
  add_cache_cases(table);
  for (const int run : {1, 2}) {
    table.add({"cross_attention", fmt::format("banks_{}", run),
               [=](Rig& rig) { attend_to_banks(rig, run); }});
  }
  add_memory_cases(table, MemoryForm::cached);
  add_memory_cases(table, MemoryForm::folded);
}

}  // namespace harken::kernels::testing
