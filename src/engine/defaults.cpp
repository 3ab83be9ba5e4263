#include "engine/defaults.h"

#include <chrono>

#include "models/parakeet/family.h"
#include "pipeline/options.h"
#include "runtime/placement.h"

namespace harken::engine {
namespace {

struct Candidate {
  const char* name;
  size_t megabytes;  // For one window, with int8 weights.
  bool translates = true;
};

constexpr Candidate parakeet{"parakeet", 950, false}, small{"small", 550}, base{"base", 250};
constexpr Candidate turbo{"turbo", 1200, false}, large{"large-v3", 2400};

// Whether an int8 product reaches 30 billion operations a second, which for Parakeet is twice the
// pace of speech. The best of many tries counts, so that a busy moment changes nothing.
bool is_quick(const kernels::Device& device) {
  constexpr int64_t rows = 96, side = 512;
  constexpr std::chrono::duration<double> allowed(2.0 * rows * side * side / 30e9);
  const std::vector<float> zeros(side * side);
  const auto bytes = std::as_bytes(std::span(zeros));
  const kernels::Tensor x =
      device.upload(kernels::DType::f32, {rows, side}, bytes.first(rows * side * 4));
  kernels::Program program;
  program.linear(
      x, device.pack({.rows = side, .columns = side, .data = bytes}, kernels::WeightFormat::int8));
  const kernels::Executable product = device.compile(program);
  kernels::Queue queue = device.queue();
  for (int attempt = 0; attempt < 50; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    queue.run(product);
    queue.finish();
    if (std::chrono::steady_clock::now() - start <= allowed) return true;
  }
  return false;
}

bool needs_whisper(const EngineOptions& options) {
  // With 4-bit weights Parakeet leaves sentences out.
  return options.task == Task::translate || options.weights == Weights::int4 ||
         (options.only_for && !pipeline::suits(parakeet::usual_traits(), *options.only_for));
}

}  // namespace

Means means_of(const kernels::Device& device, const EngineOptions& options) {
  const kernels::DeviceInfo& info = device.info();
  const bool gpu = info.kind >= kernels::DeviceKind::integrated_gpu;
  return {.gpu = gpu,
          .megabytes = runtime::memory_budget(info, options) / 1'000'000,
          .slow = !gpu && (info.kind != kernels::DeviceKind::cpu || !is_quick(device))};
}

std::string default_model(const Means& means, const EngineOptions& options) {
  const size_t widening = options.weights == Weights::f32   ? 4
                          : options.weights == Weights::f16 ? 2
                                                            : 1;
  const auto fits = [&](size_t megabytes) {
    return means.megabytes >= megabytes * widening && !means.slow;
  };
  if (means.gpu) {
    // Turbo was not trained to translate.
    const Candidate& best = options.task == Task::translate ? large : turbo;
    return fits(best.megabytes) ? best.name : base.name;
  }
  for (const Candidate& second : {small, base}) {
    if (!needs_whisper(options) && fits(parakeet.megabytes + second.megabytes))
      return std::string(parakeet.name) + "+" + second.name;
  }
  return fits(small.megabytes) ? small.name : base.name;
}

std::vector<std::string> stand_ins(const Means& means, const EngineOptions& options) {
  constexpr Candidate medium{"medium", 1400}, tiny{"tiny", 0};
  std::vector<std::string> names;
  // A CPU takes the large ones only when it has nothing else.
  for (const Candidate& model : means.gpu ? std::vector{large, turbo, medium, small, base, tiny}
                                          : std::vector{small, base, tiny, turbo, medium, large}) {
    if (means.megabytes >= model.megabytes && (model.translates || options.task != Task::translate))
      names.emplace_back(model.name);
  }
  return names;
}

}  // namespace harken::engine
