// Engine::bench: full batches through the same schedulers and kernels as a transcription.

#include <algorithm>
#include <chrono>
#include <future>

#include "engine/core.h"
#include "harken/kernels/pick.h"

namespace harken {
namespace {

std::vector<runtime::Request> noise_windows(int count, const runtime::Traits& traits,
                                            const BenchOptions& options) {
  std::vector<runtime::Request> windows(count);
  uint32_t counter = 0;
  for (runtime::Request& window : windows) {
    window.samples.resize(traits.window_samples());
    for (float& sample : window.samples) {
      sample = static_cast<float>(static_cast<int32_t>(kernels::mix_bits(++counter))) * 0x1p-34F;
    }
    window.language = traits.languages.front();
    window.search.beam_size = options.beam_size;
    window.length = options.tokens;
  }
  return windows;
}

void serve(runtime::Scheduler& scheduler, std::span<runtime::Request> requests) {
  std::vector<std::shared_ptr<runtime::Work>> windows;
  for (runtime::Request& request : requests)
    windows.push_back(scheduler.model().begin(std::move(request)));
  for (runtime::Ticket& ticket : scheduler.submit(windows)) ticket.take();
}

// As in a run over many recordings, a large batch comes from several threads.
BenchResult run_round(engine::Loaded& core, std::vector<std::vector<runtime::Request>> batches) {
  constexpr size_t share = 32;
  for (const auto& worker : core.workers) worker.scheduler->take_times();
  const auto start = std::chrono::steady_clock::now();
  size_t count = 0;
  std::vector<std::future<void>> callers;
  for (size_t i = 0; i < batches.size(); ++i) {
    count += batches[i].size();
    for (std::span left = batches[i]; !left.empty();) {
      const std::span own = left.first(std::min(share, left.size()));
      callers.push_back(
          std::async(std::launch::async, serve, std::ref(*core.workers[i].scheduler), own));
      left = left.subspan(own.size());
    }
  }
  for (auto& caller : callers) caller.get();
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;

  const runtime::SchedulerTimes times = core.workers.front().scheduler->take_times();
  const double audio = static_cast<double>(count) * core.traits().longest_window;
  return {.encode_ms = 1e3 * times.encode_seconds / static_cast<double>(times.windows),
          .step_ms = 1e3 * times.step_seconds / static_cast<double>(times.steps),
          .x_realtime = audio / wall.count()};
}

double median(const std::vector<BenchResult>& rounds, double BenchResult::* figure) {
  std::vector<double> values;
  values.reserve(rounds.size());
  for (const BenchResult& round : rounds) values.push_back(round.*figure);
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

BenchResult Engine::bench(const BenchOptions& options) const {
  if (options.rounds < 1 || options.tokens < 1) {
    throw Error(ErrorCode::invalid_argument,
                "a benchmark takes at least one round of one token a window");
  }
  std::vector<std::vector<runtime::Request>> batches;
  batches.reserve(core_->first->workers.size());
  for (const auto& worker : core_->first->workers) {
    batches.push_back(
        noise_windows(worker.scheduler->model().limits().batch, core_->first->traits(), options));
  }
  run_round(*core_->first, batches);
  std::vector<BenchResult> rounds(options.rounds);
  for (BenchResult& round : rounds) round = run_round(*core_->first, batches);

  return {.encode_ms = median(rounds, &BenchResult::encode_ms),
          .step_ms = median(rounds, &BenchResult::step_ms),
          .x_realtime = median(rounds, &BenchResult::x_realtime),
          .device_memory_mb =
              static_cast<double>(core_->first->workers.front().device.peak_bytes()) / 1e6};
}

}  // namespace harken
