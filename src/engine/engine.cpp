#include "harken/engine.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/choice.h"
#include "engine/core.h"
#include "harken/option_table.h"
#include "models/silero/detector.h"
#include "pipeline/options.h"
#include "pipeline/transcribe.h"
#include "pipeline/voices/transcribe.h"
#include "runtime/placement.h"

namespace harken {
namespace {

using Devices = std::vector<kernels::Device>;

std::unique_ptr<engine::Loaded> load(const engine::Opened& model, const Devices& devices,
                                     const EngineOptions& options, runtime::Profile& profile) {
  auto loaded = std::make_unique<engine::Loaded>(*model.stored, devices, options, &profile);
  if (!model.warning.empty()) loaded->info.warnings.push_back(model.warning);
  return loaded;
}

void add_second(Engine::Core& core, const engine::Choice& choice, const Devices& devices,
                const EngineOptions& options) {
  const auto load_second = [=, &core](const DownloadObserver& on_download) {
    auto loaded = load(choice.open_second(on_download), devices, options, core.profile);
    if (loaded->traits().longest_window < core.first->traits().longest_window) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("{} takes shorter windows than {}, so it cannot be its second",
                              loaded->info.model, core.first->info.model));
    }
    return loaded;
  };
  std::string name = choice.second;
  if (options.loads_both) {
    try {
      auto loaded = load_second(options.on_download);
      name = loaded->info.model;
      core.second = std::make_unique<engine::Standby>(std::move(loaded));
    } catch (const Error& error) {
      if (!choice.is_default() || error.code() != ErrorCode::network) throw;
      core.info.warnings.push_back(
          fmt::format("only {} is loaded: {}", core.info.model, error.what()));
      return;
    }
  } else {
    core.second = std::make_unique<engine::Standby>(
        [load_second, tell = options.on_later_download](const std::atomic<bool>& closing) {
          return load_second(
              [&](const Download& download) { return !closing && (!tell || tell(download)); });
        });
  }
  core.router = std::make_unique<engine::Router>(*core.first, *core.second);
  core.info.model += "+" + name;
  core.info.multilingual = core.info.translates = true;
  core.info.languages = core.router->traits().languages;
  if (const runtime::Recogniser* second = core.second->peek()) {
    core.info.translates = second->traits().translates;
    std::erase_if(core.info.languages, [&](const std::string& code) {
      return std::ranges::count(core.first->info.languages, code) +
                 std::ranges::count(second->traits().languages, code) ==
             0;
    });
  }
}

}  // namespace

void Engine::Core::check(const TranscribeOptions& options) const {
  const auto* loaded = second ? static_cast<const engine::Loaded*>(second->peek()) : nullptr;
  if (!second || pipeline::suits(first->traits(), options)) {
    pipeline::check_options(first->traits(), options);
  } else if (loaded != nullptr) {
    pipeline::check_options(loaded->traits(), options);
  } else {
    pipeline::chosen_language(router->traits(), options);
    options::check(options);
  }
  first->check_devices();
  if (loaded != nullptr) loaded->check_devices();
}

runtime::Recogniser& Engine::Core::serving(const TranscribeOptions& options,
                                           const std::atomic<bool>* cancel) const {
  if (!second) return *first;
  if (pipeline::suits(first->traits(), options)) return *router;
  return second->wait(cancel);
}

Engine::Engine(const EngineOptions& options) : core_(std::make_unique<Core>()) {
  options::check(options);
  const Devices devices = runtime::open_devices(options);
  const engine::Choice choice(devices.front(), options);
  const engine::Opened model = choice.open_first(options.on_download);
  core_->voices = std::make_unique<engine::Voices>(devices, options, core_->profile);
  std::future<void> voices = core_->voices->preload();
  core_->first = load(model, devices, options, core_->profile);
  if (voices.valid()) voices.get();
  core_->info = core_->first->info;
  if (!choice.second.empty() && model.warning.empty()) add_second(*core_, choice, devices, options);
}

Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

const EngineInfo& Engine::info() const { return core_->info; }

void Engine::check(const TranscribeOptions& options) const { core_->check(options); }

Transcript Engine::transcribe(const AudioInput& input, const TranscribeOptions& options,
                              const Observer& observer) const {
  check(options);
  runtime::Recogniser& recogniser = core_->serving(options, observer.cancel);
  if (!options.wants_voices())
    return pipeline::transcribe(recogniser, silero::make_detector, input, options, observer);
  core_->voices->load(observer.cancel);
  return pipeline::transcribe_with_voices(recogniser, *core_->voices, silero::make_detector, input,
                                          options, observer);
}

// A short file is one window, so it takes more files than a batch holds to keep that full.
int Engine::concurrency() const { return core_->info.batch + ((core_->info.batch + 1) / 2); }

std::vector<ProfileRow> Engine::profile() const { return core_->profile.rows(); }

}  // namespace harken
