#include "models/whisper/network/decoder.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "harken/kernels/half.h"
#include "models/whisper/decode/capacity.h"
#include "models/whisper/network/encoder.h"
#include "whisper/open.h"
#include "whisper/toy_model.h"

namespace harken::whisper {
namespace {

using kernels::WeightFormat;

kernels::Device test_device() {
  const char* name = std::getenv("HARKEN_TEST_DEVICE");
  return kernels::Device(name != nullptr ? name : "cpu");
}

std::vector<int> cells_from(int first, size_t count) {
  std::vector<int> cells(count);
  std::iota(cells.begin(), cells.end(), first);
  return cells;
}

float largest_difference(const std::vector<float>& a, const std::vector<float>& b) {
  float largest = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    const float difference = std::abs(a[i] - b[i]);
    if (!(difference <= largest)) largest = difference;
  }
  return largest;
}

struct Rig {
  Rig(const Checkpoint& checkpoint, WeightFormat format, int encoder_batch)
      : weights(load_weights(checkpoint, device, format)),
        memory(device, memory_spec(weights, 3)),
        decoder(device, weights, memory, {256, 16, 512}, {}) {
    const std::vector<std::vector<float>> samples{noise(80000, 1, 0.3F), noise(16000, 2, 0.01F),
                                                  noise(200000, 3, 0.1F)};
    const std::vector<Clip> clips{{samples[0], 2}, {samples[1], 0}, {samples[2], 1}};
    Encoder encoder(device, weights, memory, encoder_batch);
    // One call takes several passes, and another must not meet what they left.
    if (encoder_batch > 1) encoder.run(clips);
    for (const Clip& clip : std::span(clips).first(encoder_batch > 1 ? 1 : 3))
      encoder.run({&clip, 1});
  }

  // The logits after each token, fed one at a time.
  std::vector<std::vector<float>> one_by_one(const std::vector<int>& tokens, int slot, int cell) {
    std::vector<std::vector<float>> logits;
    for (size_t i = 0; i < tokens.size(); ++i) {
      StepInput input;
      input.add_rows({&tokens[i], 1}, cells_from(cell, i + 1), slot);
      input.add_pick(0, {.first_end = 10}, 1);
      decoder.step(input);
      logits.push_back(decoder.logits(0));
    }
    return logits;
  }

  kernels::Device device = test_device();
  NetworkWeights weights;
  AudioMemory memory;
  Decoder decoder;
};

// The two ways differ in the order of sums, and so now and then in how an f16 value rounds. One
// such rounding of a logit near 30 is 0.016; a row that saw the wrong history is off by whole
// units.
constexpr float rounding = 0.05F;

TEST(Decoder, APromptBatchedWithSingleRowsGivesTheLogitsOfSingleSteps) {
  const auto checkpoint = open_checkpoint("tiny");
  const auto tokenizer = checkpoint->tokenizer();
  std::string text;
  for (int i = 0; i < 40; ++i) text += " Chapter " + std::to_string(i) + " tells of the sea.";
  std::vector<int> prompt = tokenizer->encode(text);
  prompt.resize(223);
  const std::vector<int> before = tokenizer->encode(" One more window");
  const std::vector<int> after = tokenizer->encode(" and yet another one");

  Rig rig(*checkpoint, WeightFormat::f16, 1);
  const auto expected = rig.one_by_one(prompt, 1, 0);
  const auto expected_before = rig.one_by_one(before, 0, 230);
  const auto expected_after = rig.one_by_one(after, 2, 240);

  StepInput input;
  input.add_rows({&before.back(), 1}, cells_from(230, before.size()), 0);
  input.add_rows(prompt, cells_from(260, prompt.size()), 1);
  input.add_rows({&after.back(), 1}, cells_from(240, after.size()), 2);
  const std::vector<int> positions{0, 1, 63, 64, 130, 222};
  input.add_pick(0, {.first_end = 10}, 1);
  for (const int position : positions) input.add_pick(1 + position, {.first_end = 10}, 1);
  const int last = input.add_pick(224, {.first_end = 10}, 1);
  rig.decoder.step(input);

  EXPECT_LT(largest_difference(rig.decoder.logits(0), expected_before.back()), rounding);
  EXPECT_LT(largest_difference(rig.decoder.logits(last), expected_after.back()), rounding);
  for (int i = 0; i < std::ssize(positions); ++i) {
    EXPECT_LT(largest_difference(rig.decoder.logits(1 + i), expected[positions[i]]), rounding)
        << "position " << positions[i];
  }
  EXPECT_GT(largest_difference(expected[63], expected[64]), 20 * rounding);
}

TEST(Decoder, AlignsSeveralWindowsInAPassAsItDoesEachAlone) {
  Rig rig(ToyCheckpoint(), WeightFormat::f32, 1);
  const std::vector<int> cells = cells_from(0, 60);
  const std::vector<AlignmentInput> windows{
      {cells_from(7, 9), std::span(cells).first(9), 2, 3},
      {cells_from(1, 40), std::span(cells).last(40), 0, 1},
      {cells_from(7, 9), std::span(cells).subspan(9, 9), 1, 3}};
  const auto widened = [](const std::vector<uint16_t>& halves) {
    std::vector<float> values(halves.size());
    std::ranges::transform(halves, values.begin(), kernels::from_half);
    return values;
  };
  const auto together = rig.decoder.align(windows);
  for (size_t i = 0; i < windows.size(); ++i) {
    ASSERT_EQ(together[i].size(), (windows[i].tokens.size() - windows[i].first_row) * 1500);
    const auto alone = rig.decoder.align({&windows[i], 1});
    EXPECT_LT(largest_difference(widened(together[i]), widened(alone[0])), rounding) << i;
  }
  EXPECT_GT(largest_difference(widened(together[0]), widened(together[2])), 4 * rounding);
}

TEST(Encoder, ABatchFillsEachSlotAsSingleClipsDo) {
  ToyCheckpoint toy;
  toy.model.encoder_layers = 1;
  Rig single(toy, WeightFormat::f32, 1);
  Rig batched(toy, WeightFormat::f32, 2);
  std::vector<std::vector<float>> seen;
  for (int slot = 0; slot < 3; ++slot) {
    seen.push_back(single.one_by_one({1, 2}, slot, 0).back());
    EXPECT_LT(largest_difference(seen.back(), batched.one_by_one({1, 2}, slot, 0).back()), 1e-3F);
  }
  EXPECT_GT(largest_difference(seen[0], seen[1]), 0.05F);
}

// The reference can fold but never prefers to, so here it is given a folded memory by hand.
TEST(Decoder, GreedyWindowsGiveTheSameLogitsInEitherMemory) {
  const ToyCheckpoint toy;
  const kernels::Device device("reference");
  const NetworkWeights weights = load_weights(toy, device, WeightFormat::f32);
  kernels::MemorySpec spec = memory_spec(weights, 4, 5);
  AudioMemory memory(device, spec);
  spec.form = kernels::MemoryForm::folded;
  memory.folded = device.memory(spec);
  memory.fewest_folded = 2;
  Encoder encoder(device, weights, memory, 1);
  Decoder decoder(device, weights, memory, {8, 8, 8}, {});
  const std::vector<float> loud = noise(80000, 1, 0.3F), quiet = noise(16000, 2, 0.01F);
  for (const Clip& clip :
       {Clip{loud, 0, false}, {loud, 1, true}, {quiet, 2, true}, {loud, 3, true}})
    encoder.run({&clip, 1});
  const auto first_logits = [&](const std::vector<int>& slots) {
    StepInput input;
    for (const int slot : slots) input.add_rows(std::array{1}, {&slot, 1}, slot);
    input.add_pick(0, {.first_end = 10}, 1);
    decoder.step(input);
    return decoder.logits(0);
  };

  const std::vector<float> expected = first_logits({0});
  EXPECT_LT(largest_difference(first_logits({1, 2}), expected), 1e-3F);
  EXPECT_GT(largest_difference(first_logits({2, 1}), expected), 0.05F);
  EXPECT_FALSE(memory.slots[1].usual);
  // Beside a window of beams, and alone, a greedy window is moved to the cache.
  EXPECT_LT(largest_difference(first_logits({1, 0}), expected), 1e-3F);
  EXPECT_LT(largest_difference(first_logits({3}), expected), 1e-3F);
  EXPECT_TRUE(memory.slots[1].usual && memory.slots[3].usual);
}

}  // namespace
}  // namespace harken::whisper
