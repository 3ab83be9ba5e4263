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

// A product that stands for a model, and the operations a second that the model needs.
struct Trial {
  kernels::WeightFormat format;
  int64_t rows, side;
  double rate;
};

// Twice the pace of speech for Parakeet, and five times for turbo, which pays for whole windows.
constexpr Trial parakeet_trial{kernels::WeightFormat::int8, 96, 512, 30e9};
constexpr Trial turbo_trial{kernels::WeightFormat::f16, 768, 1024, 400e9};

// The best of many tries counts, so that a busy moment changes nothing.
bool passes(const kernels::Device& device, const Trial& trial) {
  using Clock = std::chrono::steady_clock;
  const auto [format, rows, side, rate] = trial;
  const std::chrono::duration<double> allowed(2 * static_cast<double>(rows * side * side) / rate);
  const std::vector<float> zeros(side * side);
  const auto bytes = std::as_bytes(std::span(zeros));
  const kernels::DType type = device.info().activation;
  const kernels::Tensor x =
      device.upload(type, {rows, side}, bytes.first(rows * side * size_of(type)));
  kernels::Program program(type);
  program.linear(x, device.pack({.rows = side, .columns = side, .data = bytes}, format));
  const kernels::Executable product = device.compile(program);
  kernels::Queue queue = device.queue();
  for (const auto end = Clock::now() + std::chrono::milliseconds(500); Clock::now() < end;) {
    const auto start = Clock::now();
    queue.run(product);
    queue.finish();
    if (Clock::now() - start <= allowed) return true;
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
  const bool gpu = info.kind == kernels::DeviceKind::integrated_gpu
                       ? passes(device, turbo_trial)
                       : info.kind == kernels::DeviceKind::discrete_gpu;
  return {
      .gpu = gpu,
      .megabytes = runtime::memory_budget(info, options) / 1'000'000,
      .slow = !gpu && (info.kind < kernels::DeviceKind::cpu || !passes(device, parakeet_trial))};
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
