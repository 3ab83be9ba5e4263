// The reference back end and the lowerings, against answers worked out from the definitions.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "core/random.h"
#include "core/random_data.h"
#include "harken/kernels/half.h"
#include "tests/core/fixture.h"

namespace harken::kernels {
namespace {

using Definition = OnReference;

TEST_F(Definition, MatmulAppliesBiasThenGeluThenAdd) {
  const Tensor a = ops.upload(Floats{1, 2, 3, 4}, {2, 2});
  EXPECT_EQ(ops.download(ops.matmul(a, counting({2, 3}))), (Floats{6, 9, 12, 12, 19, 26}));
  const Epilogue epilogue{
      .bias = ops.upload(Floats{-6, -10}, {2}), .gelu = true, .add = ops.upload(Floats{100}, {1})};
  // gelu(-1) = -0.158655 and gelu(1) = 0.841345; the product is 5, 11, 11, 25.
  expect_near(ops.download(ops.matmul(a, a.transposed(), epilogue)),
              {99.841345F, 100.841345F, 105, 115}, 1e-5);
}

TEST_F(Definition, CallersQuantisedWeightsHaveTheDocumentedLayout) {
  const std::array<uint8_t, 4> nibbles{0x21, 0x0f, 0x43, 0x05};
  const Floats scales{2, -1};
  const Floats offsets{0.5F, 0};
  HostMatrix matrix{
      WeightFormat::int4, 2, 3, std::as_bytes(std::span(nibbles)), 0, scales, offsets};
  const auto rows = [&] {
    return ops.download(ops.run([&](Program& p) {
      return p.gather(device.pack(matrix, matrix.format), words({0, -1, 1}));
    }));
  };
  EXPECT_EQ(rows(), (Floats{2.5F, 4.5F, 30.5F, 0, 0, 0, -3, -4, -5}));
  const std::array<uint8_t, 2> bytes{0x80, 0x7f};
  matrix = {WeightFormat::int8, 2, 1, std::as_bytes(std::span(bytes)), 0, scales};
  EXPECT_EQ(rows(), (Floats{-256, 0, -127}));
}

TEST_F(Definition, PatternsWrapInEachAxis) {
  const Tensor x = counting({3, 3});
  ops.add_repeat(x, ops.upload(Floats{10, 20, 30, 40}, {2, 2}),
                 {.residual = counting({3}), .scale = 2});
  EXPECT_EQ(ops.download(x), (Floats{20, 44, 28, 66, 90, 74, 32, 56, 40}));
}

TEST_F(Definition, FmaRoundsItsProductFirst) {
  const Tensor x = ops.upload(Floats{1 + 0x1p-13F}, {1});
  ops.fma_repeat(x, ops.upload(Floats{1 - 0x1p-13F}, {1}), ops.upload(Floats{-1}, {1}));
  EXPECT_EQ(ops.download(x), Floats{0});  // Fused, it would be -2^-26.
}

TEST_F(Definition, UnfoldCentresItsTaps) {
  const Tensor x = ops.upload(Floats{1, 2, 3, 4, 5}, {1, 5, 1});
  EXPECT_EQ(ops.download(ops.run([&](Program& p) { return p.unfold(x, 3, 2); })),
            (Floats{0, 1, 2, 2, 3, 4, 4, 5, 0}));
}

TEST_F(Definition, LayerNormUsesTheBiasedVariance) {
  const Norm norm{ops.upload(Floats{1, 2}, {2}), ops.upload(Floats{0, 10}, {2}), 7};
  expect_near(ops.download(ops.layer_norm(ops.upload(Floats{1, 7}, {1, 2}), norm)), {-0.75F, 11.5F},
              1e-6);
}

TEST_F(Definition, SpectrumOfAToneIsOneLine) {
  Floats samples(17);  // A cosine is its own reflection.
  for (int i = 0; i < 17; ++i) samples[i] = 2.5F * std::cos(std::numbers::pi_v<float> * i / 2);
  const Spectrum spectrum{.taper = ops.upload(Floats(8, 1), {8}),
                          .filters = ops.upload(Floats{0, 0, 1, 0, 0, 1, 1, 0, 1, 1}, {2, 5}),
                          .hop = 8,
                          .range = 3,
                          .scale = 2,
                          .shift = 1};
  const Tensor clip = ops.upload(samples, {1, 17});
  // Its power is (2.5 * 8 / 2)^2 = 10^2, and the silent filter is lifted to 10^-1.
  expect_near(ops.download(ops.run([&](Program& p) { return p.log_spectrum(clip, spectrum); })),
              {5, -1, 5, -1}, 1e-5);
}

TEST_F(Definition, AttentionScalesScoresByAnEighth) {
  Floats keys(128);
  keys[64] = 8 * std::log(3.0F);
  const Tensor out = ops.attention(ops.upload(Floats(64, 1), {1, 64}), ops.upload(keys, {2, 64}),
                                   counting({2, 64}));
  Floats expected(64);
  std::iota(expected.begin(), expected.end(), 0.75F * 64);
  expect_near(ops.download(out), expected, 1e-4);
}

TEST_F(Definition, SelfAttentionIsAttentionToTheTablesCells) {
  const Tensor q = random_tensor(device, f32, {1, 128}, 1);
  const Tensor k = random_tensor(device, f32, {3, 128}, 2);
  const Tensor v = random_tensor(device, f32, {3, 128}, 3);
  const Cache cache{blank({9, 128}), blank({9, 128})};
  const Tensor out = ops.run([&](Program& p) {
    p.cache_write(cache, k, v, words({7, 2, 4}));
    return p.self_attention(q, cache, {words({0, 7, 2, 4}), words({1}), words({1})});
  });
  EXPECT_EQ(ops.download(out), ops.download(ops.attention(q, k.slice(0, 0, 2), v.slice(0, 0, 2))));
}

TEST_F(Definition, BothMemoryFormsAttendToProjections) {
  const auto weights = [&](uint32_t seed) {
    return device.pack(random_matrix({WeightFormat::f32, 128, 128}, 2, seed), WeightFormat::f32);
  };
  const MemoryLayer layer{weights(1), weights(2), random_tensor(device, f32, {128}, 3)};
  const Tensor clips = random_tensor(device, f32, {2, 5, 128}, 4);
  const Tensor q = random_tensor(device, f32, {3, 128}, 5);
  const Tensor keys = ops.linear(clips.select(0, 0), layer.key);
  const Tensor values = ops.linear(clips.select(0, 0), layer.value, {.bias = layer.value_bias});
  for (const MemoryForm form : {MemoryForm::cached, MemoryForm::folded}) {
    const Memory memory = device.memory({3, 5, f32, form, {layer}});
    const Tensor map = blank({1, 3, 5});
    const Tensor out = ops.run([&](Program& p) {
      p.remember(memory, clips, words({2, 0}));
      p.attention_map(q, memory, 0, words({2}), std::array{1}, map);
      return p.cross_attention(q, memory, 0, words({2, 2, 2}));
    });
    expect_near(ops.download(out), ops.download(ops.attention(q, keys, values)), 1e-5);
    expect_near(ops.download(map),
                ops.download(ops.matmul(q.slice(1, 64, 64), keys.slice(1, 64, 64).transposed())),
                1e-5);
  }
}

TEST_F(Definition, PickWeighsTheSecondRangeAsAWhole) {
  Floats scores{0.3F, 0.25F, 0.2F, 0.15F, 0.1F};
  for (float& score : scores) score = std::log(score);
  // The second range has 0.45 in the first row, and in the second, whose mask hides column 2, 0.25.
  const std::array rules{PickRule{-1, 0, 2, 2, 5, 1, 0, 0, 1}, PickRule{0, 0, 2, 2, 5, 1}};
  const Tensor out = blank({2, 5}, DType::i32);
  program.pick(ops.upload(scores, {5}).broadcast({2, 5}),
               device.upload(DType::i32, {2, pick_rule_words}, std::as_bytes(std::span(rules))),
               words({4}), 2, out);
  Queue queue = device.queue();
  queue.run(device.compile(program));
  std::array<int32_t, 10> got{};
  queue.read(out, std::as_writable_bytes(std::span(got)));
  const auto real = [&](int i) { return std::bit_cast<float>(got[i]); };
  EXPECT_EQ((std::array{got[0], got[1], got[5], got[6]}), (std::array{2, 3, 0, 1}));
  expect_near({std::exp(real(2)), real(4), std::exp(real(8)), real(9)},
              {0.2F / 0.45F, 0.25F, 0.25F / 0.8F, 0}, 1e-6);
}

TEST_F(Definition, EitherOrBothFactorsMayBePacked) {
  const Tensor a = random_tensor(device, f32, {2, 1, 40, 5}, 1).transposed();
  const Tensor b = random_tensor(device, f32, {3, 40, 7}, 2);
  const Epilogue epilogue{.bias = counting({7}), .gelu = true, .add = counting({2, 1, 5, 1})};
  const Floats expected = ops.download(ops.matmul(a, b, epilogue));
  for (const auto& [format, tolerance] : {std::pair{WeightFormat::f32, 1e-5},
                                          {WeightFormat::f16, 4e-3},
                                          {WeightFormat::int8, 0.06}}) {
    const PackedOperand left = ops.pack(a, Side::left, format);
    const PackedOperand right = ops.pack(b, Side::right, format);
    expect_near(ops.download(ops.matmul(left, b, epilogue)), expected, tolerance);
    expect_near(ops.download(ops.matmul(a, right, epilogue)), expected, tolerance);
    expect_near(ops.download(ops.matmul(left, right, epilogue)), expected, tolerance);
    EXPECT_EQ(refusal([&] { ops.matmul(right, b); }), "matmul: a was packed for the other side");
  }
  const Tensor one = b.select(0, 1);
  EXPECT_EQ(ops.download(ops.matmul(a, ops.pack(one, Side::right, WeightFormat::f32))),
            ops.download(ops.matmul(a, one)));
}

TEST(Half, EveryValueSurvivesAndTiesGoToEven) {
  EXPECT_EQ(from_half(0x0001), 0x1p-24F);
  EXPECT_EQ(from_half(0xfbff), -65504);
  EXPECT_TRUE(std::isnan(from_half(to_half(std::nanf("")))));
  EXPECT_EQ(to_half(65520), 0x7c00);
  for (uint16_t half = 0; half < 0x7bff; ++half) {
    ASSERT_EQ(to_half(-from_half(half)), half | 0x8000);
    ASSERT_EQ(to_half((from_half(half) + from_half(half + 1)) / 2), half + (half & 1));
  }
}

Floats decoded(const HostMatrix& matrix) {
  Floats values(matrix.rows * matrix.columns);
  for (int64_t row = 0; row < matrix.rows; ++row)
    matrix.decode_row(row, std::span(values).subspan(row * matrix.columns));
  return values;
}

TEST(Convert, Int8RoundsToTheNearestOf255Levels) {
  const Floats values{-254, 100.9F, 3.1F, 0, 0, 0};
  expect_near(decoded(convert(host_matrix(values, 2), WeightFormat::int8)), {-254, 100, 4, 0, 0, 0},
              0);
  const Floats broken{1, std::nanf("")};
  EXPECT_EQ(refusal([&] { convert(host_matrix(broken, 1), WeightFormat::int8); }),
            "convert: a weight of nan cannot be stored as int8");
}

TEST(Convert, Int4BeatsAGridFromLeastToGreatest) {
  Random random(1);
  Floats values(size_t{64} * 320);
  for (float& value : values) value = random.unit() + random.unit() + random.unit();
  const Floats ours = decoded(convert(host_matrix(values, 64), WeightFormat::int4));
  double searched = 0;
  double plain = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const float* group = &values[i - (i % 32)];
    const auto [low, high] = std::minmax_element(group, group + 32);
    searched += std::pow(ours[i] - values[i], 2);
    plain += std::pow(std::remainder(values[i] - *low, (*high - *low) / 15), 2);
  }
  EXPECT_LT(searched, 0.85 * plain);
}

TEST(Convert, Int4KeepsConstantAndRaggedGroups) {
  Floats values(35, 0.75F);
  values[33] = -3;
  expect_near(decoded(convert(host_matrix(values, 1), WeightFormat::int4)), values, 2e-3);
}

}  // namespace
}  // namespace harken::kernels
