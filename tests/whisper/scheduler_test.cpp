#include "decode/scheduler.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>

#include "harken/kernels/half.h"
#include "toy_model.h"

namespace harken {
namespace {

std::unique_ptr<Scheduler> toy_scheduler(int batch, const ToyCheckpoint& toy = {}) {
  const kernels::Device device("cpu", {.threads = 1});
  const auto weights =
      std::make_shared<NetworkWeights>(load_weights(toy, device, kernels::WeightFormat::f32));
  const Capacity capacity = plan_capacity(device, *weights, {batch, 2, size_t{1} << 30});
  return std::make_unique<Scheduler>(device, weights, toy.tokenizer(), capacity);
}

// Windows of differing length, search, prompt and language, so that rows join and leave.
WindowRequest varied_window(int i) {
  return {.samples = noise(size_t{20000} * (1 + i), i, 0.02F * static_cast<float>(1 + i)),
          .language = i % 3 == 0 ? "" : "de",
          .prompt = std::vector<int>(i % 4 == 1 ? 200 : 0, 'a' + i),
          .search = {.beam_size = 1 + (i % 5), .temperatures = {i % 4 == 3 ? 0.8 : 0.0}},
          .key = static_cast<uint64_t>(i),
          .align = i % 2 == 0,
          .exact_steps = 6 + (7 * i % 20)};
}

ErrorCode failure_of(std::future<WindowResult> result) {
  try {
    result.get();
  } catch (const Error& error) {
    return error.code();
  }
  ADD_FAILURE() << "the window was decoded";
  return {};
}

bool ready(const std::future<WindowResult>& result) {
  return result.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

TEST(Scheduler, AWindowDoesNotDependOnItsBatchMates) {
  const auto alone = toy_scheduler(1);
  const auto together = toy_scheduler(4);
  std::vector<std::future<WindowResult>> results(12);
  std::vector<std::thread> callers(results.size());
  for (int i = 0; i < std::ssize(results); ++i) {
    callers[i] = std::thread([&, i] { results[i] = together->submit(varied_window(i)); });
  }
  for (auto& caller : callers) caller.join();

  for (int i = 0; i < std::ssize(results); ++i) {
    const WindowResult expected = alone->submit(varied_window(i)).get();
    const WindowResult result = results[i].get();
    EXPECT_EQ(std::ssize(result.tokens), varied_window(i).exact_steps);
    EXPECT_EQ(result.tokens, expected.tokens) << i;
    EXPECT_EQ(result.language, expected.language);
    EXPECT_NEAR(result.avg_logprob, expected.avg_logprob, 1e-4);
    const auto text = std::ranges::count_if(result.tokens, [](int t) { return t < 256; });
    ASSERT_EQ(std::ssize(result.alignment.values), i % 2 == 0 ? 2 * (text + 1) * 1500 : 0);
    for (size_t j = 0; j < result.alignment.values.size(); j += 97) {
      ASSERT_NEAR(kernels::from_half(result.alignment.values[j]),
                  kernels::from_half(expected.alignment.values[j]), 1e-2);
    }
  }
  EXPECT_EQ(together->unfinished(), 0);
}

TEST(Scheduler, WindowsShareSteps) {
  const auto scheduler = toy_scheduler(4);
  const WindowRequest window{.language = "en", .search = {.beam_size = 2}, .exact_steps = 10};
  for (auto& result : scheduler->submit_together({window, window, window, window})) result.get();
  EXPECT_EQ(scheduler->take_times().steps, 10);
}

TEST(Scheduler, UrgentWorkOvertakesAndCancelledWorkLeaves) {
  const auto scheduler = toy_scheduler(2);
  const auto cancel = std::make_shared<std::atomic<bool>>(false);
  const WindowRequest slow{.search = {.beam_size = 2}, .exact_steps = 224, .cancel = cancel};
  auto backlog = scheduler->submit_together(std::vector(500, slow));
  scheduler->submit({.exact_steps = 3, .urgent = true}).get();
  EXPECT_FALSE(ready(backlog.back()));

  *cancel = true;
  EXPECT_EQ(failure_of(std::move(backlog.back())), ErrorCode::cancelled);
  EXPECT_EQ(scheduler->submit({.exact_steps = 3}).get().tokens.size(), 3);
}

TEST(Scheduler, OrdinaryWorkDoesNotStarve) {
  const auto scheduler = toy_scheduler(1);
  std::vector<WindowRequest> windows(500, {.exact_steps = 20, .urgent = true});
  windows.push_back({.exact_steps = 3});
  auto results = scheduler->submit_together(windows);
  results.back().get();
  EXPECT_FALSE(ready(results[499]));
}

TEST(Scheduler, DestroyingItAnswersEveryCaller) {
  auto results =
      toy_scheduler(2)->submit_together(std::vector<WindowRequest>(50, {.exact_steps = 224}));
  EXPECT_TRUE(std::ranges::all_of(results, ready));
  EXPECT_EQ(failure_of(std::move(results.back())), ErrorCode::cancelled);
}

TEST(Scheduler, NaNLogitsAreAnErrorAndNeverText) {
  ToyCheckpoint toy;
  toy.poisoned = "decoder.layers.1.fc2.bias";
  const auto scheduler = toy_scheduler(2, toy);
  EXPECT_EQ(failure_of(scheduler->submit({})), ErrorCode::device_failure);
  EXPECT_EQ(failure_of(scheduler->submit({.language = "en"})), ErrorCode::device_failure);
}

TEST(Scheduler, BadRequestsAreRefusedAtOnce) {
  const auto scheduler = toy_scheduler(1);
  EXPECT_THROW(scheduler->submit({.language = "yue"}), Error);
  EXPECT_THROW(scheduler->submit({.prompt = {1 << 20}}), Error);
  EXPECT_THROW(scheduler->submit({.search = {.beam_size = 16}}), Error);
  EXPECT_THROW(scheduler->submit({.search = {.temperatures = {}}}), Error);
  EXPECT_EQ(scheduler->unfinished(), 0);
}

TEST(Capacity, TheBatchShrinksToFitTheMemoryBudget) {
  const kernels::Device device("cpu", {.threads = 1});
  const ToyCheckpoint toy;
  const auto weights =
      std::make_shared<NetworkWeights>(load_weights(toy, device, kernels::WeightFormat::f16));
  const size_t before = device.allocated_bytes();
  constexpr size_t budget = 60'000'000;
  const Capacity capacity = plan_capacity(device, *weights, {64, 5, budget});
  EXPECT_GT(capacity.batch, 4);
  EXPECT_LT(capacity.batch, 64);
  Scheduler scheduler(device, weights, toy.tokenizer(), capacity);
  scheduler.submit({.align = true, .exact_steps = 9}).get();
  EXPECT_LT(device.peak_bytes() - before, budget);
}

}  // namespace
}  // namespace harken
