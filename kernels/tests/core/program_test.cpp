// Views, refusals, and the planning of memory.
#include <set>

#include "core/device_state.h"
#include "core/layout.h"
#include "core/random.h"
#include "tests/compare.h"
#include "tests/core/fixture.h"

namespace harken::kernels {
namespace {

using Views = OnReference;
using Refusals = OnReference;
using Planning = OnReference;

TEST_F(Views, SeeTheRightElements) {
  const Tensor x = counting({2, 3, 4});
  EXPECT_EQ(ops.download(x.select(1, 2).slice(-1, 1, 2).transposed()), (Floats{9, 21, 10, 22}));
  EXPECT_EQ(ops.download(x.slice(2, 0, 1).reshaped({3, 2}).select(1, 1)), (Floats{4, 12, 20}));
  EXPECT_EQ(ops.download(x.select(0, 1).select(0, 0).slice(0, 0, 2).broadcast({2, 2})),
            (Floats{12, 13, 12, 13}));
  EXPECT_EQ(refusal([&] { (void)x.slice(2, 0, 3).reshaped({18}); }),
            "reshaped: f32 [2, 3, 3] with strides [12, 4, 1] cannot be viewed as [18]");
  EXPECT_EQ(refusal([&] { (void)x.slice(1, 2, 2); }),
            "slice: 2 from 2 lie outside axis 1 of f32 [2, 3, 4]");
}

TEST_F(Views, OverlapExactlyWhenTheyShareAByte) {
  Random random(1);
  const Tensor whole = blank({1000});
  const auto view = [&] {
    Tensor tensor{.buffer = whole.buffer,
                  .type = random.among({f32, f16}),
                  .rank = 4,
                  .offset = random.between(0, 40)};
    for (int axis = 1; axis < 4; ++axis) {
      tensor.shape[axis] = random.between(1, 3);
      tensor.strides[axis] = random.between(0, 25);
    }
    return tensor;
  };
  int overlapping = 0;
  for (int i = 0; i < 3000; ++i) {
    const std::array views{view(), view()};
    std::array<int, 1000> owners{};  // Of each pair of bytes, a bit for each view.
    for (int owner = 0; owner < 2; ++owner) {
      const size_t pairs = size_of(views[owner].type) / 2;
      testing::for_each_element(views[owner], [&](int64_t element, int64_t /*count*/) {
        for (size_t pair = 0; pair < pairs; ++pair) owners[(element * pairs) + pair] |= 1 << owner;
      });
    }
    const bool shared = std::find(owners.begin(), owners.end(), 3) != owners.end();
    ASSERT_EQ(overlap(views[0], views[1]), shared) << "pair " << i;
    overlapping += shared ? 1 : 0;
  }
  EXPECT_GT(overlapping, 500);
  EXPECT_LT(overlapping, 2500);
}

TEST_F(Refusals, NameTheOperationAndTheValue) {
  const Tensor square = blank({4, 4});
  Tensor outside = square;
  outside.offset = 60;
  const Floats one{1};
  const Tensor huge = blank({1}).broadcast({1 << 30, 1});
  const std::vector<std::pair<std::function<void()>, std::string>> mistakes{
      {[&] { program.matmul(square, blank({5, 2})); },
       "matmul: a, [4, 4], cannot be multiplied by b, [5, 2]"},
      {[&] { program.matmul(blank({2, 4, 4}), blank({3, 4, 4})); },
       "matmul: a, [2, 4, 4], cannot be multiplied by b, [3, 4, 4]"},
      {[&] { program.matmul(square, {}); }, "matmul: b is absent"},
      {[&] { program.matmul(square, square, {.bias = blank({3})}); },
       "matmul: bias, f32 [3], does not broadcast to [4, 4]"},
      {[&] { program.matmul(square, square, {.out = blank({4, 5})}); },
       "matmul: out must be [4, 4], not [4, 5]"},
      {[&] { program.matmul(square, blank({4, 4}), {.out = square.transposed()}); },
       "matmul: out, f32 [4, 4] at offset 0, overlaps the operand f32 [4, 4] at offset 0"},
      {[&] { program.matmul(huge, huge.transposed()); },
       "matmul: the sizes [1073741824, 1073741824] are negative or their product overflows"},
      {[&] { program.copy(square, blank({4}).broadcast({4, 4})); },
       "copy: to, f32 [4, 4], overlaps itself"},
      {[&] { program.copy(outside, blank({4, 4})); },
       "copy: from, f32 [4, 4] at offset 60, reaches outside its buffer of 64 elements"},
      {[&] { program.add_repeat(square, blank({0})); }, "add_repeat: pattern, f32 [0], is empty"},
      {[&] { program.fma_repeat(square, words({1}), square); },
       "fma_repeat: mul must be f32 or f16, not i32"},
      {[&] { program.attention(square, square, square); },
       "attention: q must be a multiple of 64 wide, not 4"},
      {[&] { program.gather(square, blank({2})); },
       "gather: indices must be dense i32, not f32 [2]"},
      {[&] { program.unfold(square, 2, 1); }, "unfold: taps must be odd, not 2"},
      {[&] { program.pick(square, {}, {}, 17, {}); }, "pick: k must be 1 to 16, not 17"},
      {[&] { program.linear(square, {.rows = 4, .columns = 4}); },
       "linear: the 4 by 4 matrix did not come from Device::pack"},
      {[&] {
         (void)device.pack({WeightFormat::int8, 1, 4, std::as_bytes(std::span(one))},
                           WeightFormat::int8);
       },
       "pack: the matrix needs 1 scales, not 0"},
      {[&] { (void)device.pack_rounded(host_matrix(one, 1), Rounding::fp8); },
       "pack_rounded: reference does not round products that way; use int8"},
      {[&] {
         program.gather(device.pack_rounded(host_matrix(one, 1), Rounding::int8), words({0}));
       },
       "gather: a rounded matrix serves only linear"},
      {[&] { blank({-1}); }, "allocate: the sizes [-1] are negative or their product overflows"},
      {[&] { ops.upload(one, {2}); }, "upload: 1 values do not fill [2]"},
      {[&] { device.queue().write(square.transposed(), {}); },
       "write: f32 [4, 4] is not dense; copy it first"},
      {[&] { device.queue().write(blank({1}, f16), std::as_bytes(std::span(one))); },
       "write: 4 bytes are not whole elements within f16 [1]"},
      {[&] { ops.download(program.scratch(f32, {1})); },
       "read: f32 [1] is scratch or another device's; use a tensor that this device allocated"},
      {[&] { ops.matmul(square, Device("reference").allocate(f32, {4, 1})); },
       "matmul: the tensor f32 [4, 1] is another device's, or another program's scratch"},
      {[] { Device(" Reference:1 "); },
       "there is no device reference:1; usable reference devices: reference"},
  };
  for (const auto& [mistake, message] : mistakes) EXPECT_EQ(refusal(mistake), message);
}

TEST_F(Refusals, ListTheVariantsThatExist) {
  program.copy(blank({1}), blank({1}));
  EXPECT_EQ(refusal([&] { (void)device.compile(program, {.variant = "tiled"}); }),
            "compile: no operation has the variant 'tiled'; there are: reference");
}

TEST_F(Refusals, SpareBandsOfColumnsThatInterleave) {
  const Tensor x = counting({2, 4});
  ops.matmul(x.slice(1, 0, 2), counting({2, 2}), {.out = x.slice(1, 2, 2)});
  EXPECT_EQ(ops.download(x), (Floats{0, 1, 2, 3, 4, 5, 10, 19}));
}

TEST_F(Planning, LongProgramsReuseAFewBuffersAfterARest) {
  const Tensor weights = blank({64, 64});
  Tensor x = blank({16, 64});
  for (int i = 0; i < 30; ++i) x = program.matmul(x, weights);
  const size_t before = device.allocated_bytes();
  Arena arena;
  const Executable first = device.compile(program, {.arena = &arena});
  const Executable second = device.compile(program, {.arena = &arena});
  EXPECT_EQ(device.allocated_bytes() - before, size_t{4} * 16 * 64 * 4);
  for (size_t i = 3; i < 30; ++i) {
    std::set<const Buffer*> recent;
    for (size_t j = i - 3; j <= i; ++j)
      recent.insert(std::get<Matmul>(first->steps[j].operation).out.buffer.get());
    EXPECT_EQ(recent.size(), 4U);
  }
}

TEST_F(Planning, OnlyAResultReadOnceAndNextMayBeFusedAway) {
  const Tensor w = blank({4, 4});
  const Tensor once = program.matmul(w, w);
  const Tensor twice = program.matmul(once, w);
  const Tensor later = program.matmul(twice, w, {.add = twice});
  const Tensor updated = program.matmul(w, w);
  program.add_repeat(updated, later);
  std::vector<bool> flags;
  const Executable executable = device.compile(program);
  for (const Step& step : executable->steps) flags.push_back(step.feeds_only_next);
  EXPECT_EQ(flags, (std::vector{true, false, false, false, false}));
}

TEST_F(Planning, BytesAreCountedUntilTheLastUserLetsGo) {
  {
    Program holder;
    holder.linear(blank({1, 64}), device.pack(host_matrix(Floats(640), 10), WeightFormat::f16));
    EXPECT_EQ(device.allocated_bytes(), 256U + 1280U);
  }
  EXPECT_EQ(device.allocated_bytes(), 0U);
  EXPECT_EQ(device.peak_bytes(), 256U + 1280U);
}

TEST_F(Planning, MatricesPastTheLimitAreSplitAndTensorsRefused) {
  const Device small("reference", {.max_buffer_bytes = 4096});
  Floats values(size_t{50} * 2);
  std::iota(values.begin(), values.end(), 0.0F);
  const PackedMatrix matrix = small.pack(host_matrix(values, 50), WeightFormat::f32);
  EXPECT_GT(matrix.bands.size(), 2U);
  Ops eager(small);
  EXPECT_EQ(
      eager.download(eager.linear(eager.upload(Floats{1, 0, 0, 1}, {2, 2}), matrix).transposed()),
      values);
  EXPECT_EQ(refusal([&] { (void)small.allocate(f32, {1025}); }),
            "allocate: a tensor of 4100 bytes is past the limit of 4096 on reference; use smaller "
            "batches or another device");
}

}  // namespace
}  // namespace harken::kernels
