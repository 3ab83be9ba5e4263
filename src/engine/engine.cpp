#include "harken/engine.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "engine/core.h"
#include "engine/placement.h"
#include "model/converting.h"
#include "transcribe/transcribe.h"

namespace harken {
namespace {

constexpr int max_batch = 1024;
constexpr int max_threads = 1024;

void check_range(const char* what, int value, int least, int most) {
  if (value < least || value > most) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("the {} must be from {} to {}, not {}", what, least, most, value));
  }
}

std::unique_ptr<Scheduler> start_scheduler(const kernels::Device& device,
                                           const Checkpoint& checkpoint,
                                           kernels::WeightFormat format,
                                           const EngineOptions& options, Profile* profile) {
  auto tokenizer = std::async(std::launch::async, [&] { return checkpoint.tokenizer(); }).share();
  const auto weights = converting(checkpoint.config().name, [&] {
    return std::make_shared<NetworkWeights>(load_weights(checkpoint, device, format));
  });

  CapacityRequest request = capacity_request(device, options);
  while (true) {
    const Capacity capacity = plan_capacity(device, *weights, request);
    try {
      return std::make_unique<Scheduler>(device, weights, tokenizer.get(), capacity, profile);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::out_of_memory || capacity.batch == 1) throw;
      request.batch = capacity.batch / 2;
    }
  }
}

void append_listed(std::string& list, const std::string& item) {
  list += list.empty() ? item : ", " + item;
}

}  // namespace

// The least loaded device takes the window, so a faster one ends up with more of them.
std::future<WindowResult> Engine::Core::submit(WindowRequest request) {
  const auto load = [](const Worker& worker) {
    return worker.scheduler->failure()
               ? std::numeric_limits<double>::infinity()
               : (worker.scheduler->unfinished() + 1.0) / worker.scheduler->capacity();
  };
  return std::ranges::min_element(workers, {}, load)->scheduler->submit(std::move(request));
}

Engine::Engine(const EngineOptions& options) : core_(std::make_unique<Core>()) {
  check_range("batch", options.batch, 0, max_batch);
  check_range("thread count", options.threads, 0, max_threads);
  check_range("beam size", options.beam_size, 1, max_beam_size);

  const std::vector<kernels::Device> devices = open_devices(options);
  EngineInfo& info = core_->info;
  const auto checkpoint = open_model(devices.front().info(), options);
  const ModelConfig& config = checkpoint->config();
  info = {.model = config.name,
          .multilingual = config.multilingual,
          .translates = config.translates,
          .batch = 0};

  for (const kernels::Device& device : devices) {
    const kernels::DeviceInfo& about = device.info();
    const kernels::WeightFormat format = choose_format(about, config, options);
    core_->workers.push_back(
        {device, start_scheduler(device, *checkpoint, format, options,
                                 options.profile ? &core_->profile : nullptr)});
    const int batch = core_->workers.back().scheduler->capacity();
    info.batch += batch;
    if (info.weights != format_name(format)) append_listed(info.weights, format_name(format));
    append_listed(info.device, fmt::format("{} ({})", about.id, about.name));
    info.warnings.insert(info.warnings.end(), about.warnings.begin(), about.warnings.end());
    if (batch < options.batch) {
      info.warnings.push_back(
          fmt::format("{} holds a batch of {}, not {}", about.id, batch, options.batch));
    }
  }
}

Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

const EngineInfo& Engine::info() const { return core_->info; }

void Engine::check(const TranscribeOptions& options) const {
  check_options(core_->config(), options);
  const auto failure = [](const Core::Worker& worker) { return worker.scheduler->failure(); };
  if (std::ranges::all_of(core_->workers, [&](const auto& w) { return bool(failure(w)); })) {
    std::rethrow_exception(failure(core_->workers.front()));
  }
}

Transcript Engine::transcribe(const AudioInput& input, const TranscribeOptions& options,
                              const Observer& observer) const {
  check(options);
  return harken::transcribe(*core_, input, options, observer);
}

// A short file is one window, so it takes more files than a batch holds to keep that full.
int Engine::concurrency() const { return core_->info.batch + ((core_->info.batch + 1) / 2); }

std::vector<ProfileRow> Engine::profile() const { return core_->profile.rows(); }

}  // namespace harken
