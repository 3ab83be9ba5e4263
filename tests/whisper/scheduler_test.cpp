#include "runtime/scheduler.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <thread>

#include "harken/kernels/half.h"
#include "models/whisper/decode/window_job.h"
#include "models/whisper/family.h"
#include "runtime/placement.h"
#include "whisper/toy_model.h"

namespace harken::whisper {
namespace {

class ToyScheduler : public runtime::Scheduler {
 public:
  explicit ToyScheduler(int batch, const ToyCheckpoint& toy = {})
      : runtime::Scheduler(
            StoredWhisper(std::make_shared<ToyCheckpoint>(toy))
                .load(kernels::Device("cpu", {.threads = 1}),
                      {.batch = batch, .beam_size = 2, .spare_bytes = [] { return 1 << 30; }}),
            false) {}

  std::vector<runtime::Ticket> start(const std::vector<runtime::Request>& requests) {
    std::vector<std::shared_ptr<runtime::Work>> windows(requests.size());
    std::ranges::transform(requests, windows.begin(),
                           [&](const runtime::Request& r) { return model().begin(r); });
    return submit(windows);
  }

  WindowResult decode(const runtime::Request& request) {
    const std::shared_ptr<runtime::Work> window = model().begin(request);
    submit({window}).front().take();
    return dynamic_cast<WindowJob&>(*window).result();
  }
};

// Windows of differing length, search, prompt and language, so that rows join and leave.
runtime::Request varied_window(int i) {
  return {.samples = noise(size_t{20000} * (1 + i), i, 0.02F * static_cast<float>(1 + i)),
          .language = i % 3 == 0 ? "" : "de",
          .prompt = std::vector<int>(i % 4 == 1 ? 200 : 0, 'a' + i),
          .search = {.beam_size = 1 + (i % 5), .temperatures = {i % 4 == 3 ? 0.8 : 0.0}},
          .key = static_cast<uint64_t>(i),
          .align = i % 2 == 0,
          .length = 6 + (7 * i % 20)};
}

ErrorCode failure_of(const runtime::Ticket& ticket) {
  try {
    ticket.take();
  } catch (const Error& error) {
    return error.code();
  }
  ADD_FAILURE() << "the window was decoded";
  return {};
}

TEST(Scheduler, AWindowsOwnMasksBindItAndNoOther) {
  ToyScheduler scheduler(1);
  const runtime::Request usual = varied_window(0);
  const WindowResult before = scheduler.decode(usual);

  runtime::Request narrowed = usual;
  narrowed.candidates = {"ko", "fr"};
  const WindowResult among = scheduler.decode(narrowed);
  ASSERT_EQ(among.guesses.size(), 2U);
  EXPECT_EQ(std::ranges::count(narrowed.candidates, among.language), 1);
  EXPECT_NEAR(among.guesses[0].probability + among.guesses[1].probability, 1, 1e-4);

  runtime::Request barred = usual;
  barred.search.suppress_tokens = before.tokens;
  std::erase_if(barred.search.suppress_tokens, [](int id) { return id >= toy_tokens.end; });
  ASSERT_FALSE(barred.search.suppress_tokens.empty());
  for (const int token : scheduler.decode(barred).tokens) {
    EXPECT_EQ(std::ranges::count(barred.search.suppress_tokens, token), 0) << token;
  }
  EXPECT_EQ(scheduler.decode(usual).tokens, before.tokens);
}

TEST(Scheduler, AWindowDoesNotDependOnItsBatchMates) {
  ToyScheduler alone(1);
  ToyScheduler together(4);
  std::vector<WindowResult> results(12);
  std::vector<std::thread> callers(results.size());
  for (int i = 0; i < std::ssize(results); ++i) {
    callers[i] = std::thread([&, i] { results[i] = together.decode(varied_window(i)); });
  }
  for (auto& caller : callers) caller.join();

  for (int i = 0; i < std::ssize(results); ++i) {
    const WindowResult expected = alone.decode(varied_window(i));
    const WindowResult& result = results[i];
    EXPECT_EQ(std::ssize(result.tokens), varied_window(i).length);
    EXPECT_EQ(result.tokens, expected.tokens) << i;
    EXPECT_EQ(result.language, expected.language);
    EXPECT_NEAR(result.quality.avg_logprob, expected.quality.avg_logprob, 1e-4);
    const auto text = std::ranges::count_if(result.tokens, [](int t) { return t < 256; });
    ASSERT_EQ(std::ssize(result.alignment.values), i % 2 == 0 ? (text + 1) * 1500 : 0);
    for (size_t j = 0; j < result.alignment.values.size(); j += 97) {
      ASSERT_NEAR(kernels::from_half(result.alignment.values[j]),
                  kernels::from_half(expected.alignment.values[j]), 1e-2);
    }
  }
  EXPECT_EQ(together.unfinished(), 0);
}

TEST(Scheduler, WindowsShareSteps) {
  ToyScheduler scheduler(4);
  const runtime::Request window{.language = "en", .search = {.beam_size = 2}, .length = 10};
  for (const runtime::Ticket& ticket : scheduler.start({window, window, window, window}))
    ticket.take();
  EXPECT_EQ(scheduler.take_times().steps, 10);
}

TEST(Scheduler, UrgentWorkOvertakesAndDroppedWorkLeaves) {
  ToyScheduler scheduler(2);
  auto backlog = scheduler.start(
      std::vector<runtime::Request>(500, {.search = {.beam_size = 2}, .length = 224}));
  scheduler.decode({.length = 3, .urgent = true});
  EXPECT_FALSE(backlog.back().ready());

  backlog.clear();
  EXPECT_EQ(scheduler.decode({.length = 3}).tokens.size(), 3);
  EXPECT_LT(scheduler.take_times().windows, 400);
}

TEST(Scheduler, RingsTheBellOfAWindowThatIsReady) {
  ToyScheduler scheduler(1);
  const std::shared_ptr<runtime::Work> window = scheduler.model().begin({.length = 20});
  window->bell = std::make_shared<base::Bell>();
  const std::vector<runtime::Ticket> tickets = scheduler.submit({window});
  window->bell->wait();
  EXPECT_TRUE(tickets.front().ready());
}

TEST(Scheduler, OrdinaryWorkDoesNotStarve) {
  ToyScheduler scheduler(1);
  std::vector<runtime::Request> windows(500, {.length = 20, .urgent = true});
  windows.push_back({.length = 3});
  const auto tickets = scheduler.start(windows);
  tickets.back().take();
  EXPECT_FALSE(tickets[499].ready());
}

TEST(Scheduler, DestroyingItAnswersEveryCaller) {
  const auto tickets = ToyScheduler(2).start(std::vector<runtime::Request>(50, {.length = 224}));
  EXPECT_TRUE(std::ranges::all_of(tickets, &runtime::Ticket::ready));
  EXPECT_EQ(failure_of(tickets.back()), ErrorCode::cancelled);
}

TEST(Scheduler, NaNLogitsAreAnErrorAndNeverText) {
  ToyCheckpoint toy;
  toy.poisoned = "decoder.layers.1.fc2.bias";
  ToyScheduler scheduler(2, toy);
  for (const runtime::Ticket& ticket : scheduler.start({{}, {.language = "en"}})) {
    EXPECT_EQ(failure_of(ticket), ErrorCode::device_failure);
  }
}

TEST(Scheduler, BadRequestsAreRefusedAtOnce) {
  ToyScheduler scheduler(1);
  EXPECT_THROW(scheduler.start({{.language = "yue"}}), Error);
  EXPECT_THROW(scheduler.start({{.prompt = {1 << 20}}}), Error);
  EXPECT_THROW(scheduler.start({{.search = {.beam_size = 16}}}), Error);
  EXPECT_THROW(scheduler.start({{.search = {.temperatures = {}}}}), Error);
  EXPECT_EQ(scheduler.unfinished(), 0);
}

TEST(Capacity, TheBatchShrinksToFitTheMemoryBudget) {
  const kernels::Device device("cpu", {.threads = 1});
  constexpr size_t budget = 60'000'000;
  size_t weights = 0;
  const auto spare_bytes = [&] { return weights = device.allocated_bytes(), budget; };
  runtime::Scheduler scheduler(StoredWhisper(std::make_shared<ToyCheckpoint>())
                                   .load(device, {kernels::WeightFormat::f16, 64, 5, spare_bytes}),
                               false);
  EXPECT_GT(scheduler.model().limits().batch, 4);
  EXPECT_LT(scheduler.model().limits().batch, 64);
  scheduler.submit({scheduler.model().begin({.align = true, .length = 9})}).front().take();
  EXPECT_LT(device.peak_bytes() - weights, budget);
}

TEST(Capacity, ModelsOnOneDeviceShareItsBudget) {
  const kernels::Device device("cpu", {.threads = 1});
  const StoredWhisper toy(std::make_shared<ToyCheckpoint>());
  const EngineOptions options{.batch = 64, .max_memory = 60'000'000};
  const auto first = toy.load(device, runtime::plan_load(device, toy, options));
  EXPECT_THROW(runtime::plan_load(device, toy, {.max_memory = device.allocated_bytes() + 1000}),
               Error);
  EXPECT_EQ(runtime::plan_load(device, toy, {.batch = 1, .max_memory = 200'000'000}).spare_bytes(),
            200'000'000 - device.allocated_bytes());
}

TEST(Placement, RoundsOnlyWhereTheDeviceAndTheChoiceOfWeightsAllow) {
  const kernels::Device device("cpu", {.threads = 1});
  const StoredWhisper toy(std::make_shared<ToyCheckpoint>());
  const runtime::LoadOptions usual = runtime::plan_load(device, toy, {});
  EXPECT_EQ(usual.rounding, kernels::Rounding::none);
  EXPECT_FALSE(usual.rounded_memory);
  EXPECT_THROW(runtime::plan_load(device, toy, {.weights = Weights::fp8}), Error);
  EXPECT_EQ(runtime::weights_name(
                {.format = kernels::WeightFormat::f16, .rounding = kernels::Rounding::int8}),
            "int8+f16");
  EXPECT_EQ(runtime::weights_name(
                {.format = kernels::WeightFormat::int8, .rounding = kernels::Rounding::int8}),
            "int8");
}

}  // namespace
}  // namespace harken::whisper
