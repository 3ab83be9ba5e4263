#include "harken/engine.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "engine/core.h"
#include "engine/families.h"
#include "harken/option_table.h"
#include "models/silero/detector.h"
#include "pipeline/transcribe.h"
#include "runtime/placement.h"

namespace harken {
namespace {

void append_listed(std::string& list, const std::string& item) {
  list += list.empty() ? item : ", " + item;
}

}  // namespace

// The least loaded device takes the window, so a faster one ends up with more of them.
runtime::Ticket Engine::Core::submit(runtime::Request request, std::shared_ptr<base::Bell> bell) {
  const auto load = [](const Worker& worker) {
    return worker.scheduler->failure()
               ? std::numeric_limits<double>::infinity()
               : (worker.scheduler->unfinished() + 1.0) / worker.scheduler->model().limits().batch;
  };
  runtime::Scheduler& scheduler = *std::ranges::min_element(workers, {}, load)->scheduler;
  const std::shared_ptr<runtime::Work> window = scheduler.model().begin(std::move(request));
  window->bell = std::move(bell);
  return std::move(scheduler.submit({window}).front());
}

Engine::Engine(const EngineOptions& options) : core_(std::make_unique<Core>()) {
  options::check(options);

  const std::vector<kernels::Device> devices = runtime::open_devices(options);
  EngineInfo& info = core_->info;
  const auto stored = engine::open_model(devices.front().info(), options);
  const runtime::Traits& traits = core_->model = stored->traits();
  info = {.model = traits.name,
          .multilingual = traits.languages.size() > 1,
          .translates = traits.translates,
          .batch = 0,
          .languages = traits.languages,
          .shape = stored->shape()};

  for (const kernels::Device& device : devices) {
    const kernels::DeviceInfo& about = device.info();
    runtime::LoadOptions load = runtime::plan_load(device, *stored, options);
    load.profile = options.profile ? &core_->profile : nullptr;
    const bool overlap = about.kind == kernels::DeviceKind::discrete_gpu && !options.profile;
    core_->workers.push_back(
        {device, std::make_unique<runtime::Scheduler>(stored->load(device, load), overlap)});
    const int batch = core_->workers.back().scheduler->model().limits().batch;
    info.batch += batch;
    if (info.weights != runtime::format_name(load.format))
      append_listed(info.weights, runtime::format_name(load.format));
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
  pipeline::check_options(core_->traits(), options);
  const auto failure = [](const Core::Worker& worker) { return worker.scheduler->failure(); };
  if (std::ranges::all_of(core_->workers, [&](const auto& w) { return bool(failure(w)); })) {
    std::rethrow_exception(failure(core_->workers.front()));
  }
}

Transcript Engine::transcribe(const AudioInput& input, const TranscribeOptions& options,
                              const Observer& observer) const {
  check(options);
  return pipeline::transcribe(*core_, silero::make_detector, input, options, observer);
}

// A short file is one window, so it takes more files than a batch holds to keep that full.
int Engine::concurrency() const { return core_->info.batch + ((core_->info.batch + 1) / 2); }

std::vector<ProfileRow> Engine::profile() const { return core_->profile.rows(); }

}  // namespace harken
