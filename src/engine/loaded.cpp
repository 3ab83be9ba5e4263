#include "engine/loaded.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "runtime/placement.h"

namespace harken::engine {
namespace {

void append_listed(std::string& list, const std::string& item) {
  list += list.empty() ? item : ", " + item;
}

}  // namespace

Loaded::Loaded(const runtime::StoredModel& stored, const std::vector<kernels::Device>& devices,
               const EngineOptions& options, runtime::Profile* profile)
    : traits_(stored.traits()) {
  info = {.model = traits_.name,
          .multilingual = traits_.languages.size() > 1,
          .translates = traits_.translates,
          .batch = 0,
          .languages = traits_.languages,
          .shape = stored.shape()};
  for (const kernels::Device& device : devices) {
    const kernels::DeviceInfo& about = device.info();
    runtime::LoadOptions load = runtime::plan_load(device, stored, options);
    load.profile = options.profile ? profile : nullptr;
    const bool overlap = about.kind == kernels::DeviceKind::discrete_gpu && !options.profile;
    workers.push_back(
        {device, std::make_unique<runtime::Scheduler>(stored.load(device, load), overlap)});
    const int batch = workers.back().scheduler->model().limits().batch;
    info.batch += batch;
    if (const std::string name = runtime::weights_name(load); info.weights != name)
      append_listed(info.weights, name);
    append_listed(info.device, fmt::format("{} ({})", about.id, about.name));
    info.warnings.insert(info.warnings.end(), about.warnings.begin(), about.warnings.end());
    if (batch < options.batch) {
      info.warnings.push_back(
          fmt::format("{} holds a batch of {}, not {}", about.id, batch, options.batch));
    }
    if (load.format > stored.narrowest_safe()) {
      info.warnings.push_back(fmt::format("with {} weights, {} can leave whole sentences out",
                                          runtime::format_name(load.format), traits_.name));
    }
  }
}

// The least loaded device takes the window, so a faster one ends up with more of them.
runtime::Ticket Loaded::submit(runtime::Request request, std::shared_ptr<base::Bell> bell) {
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

void Loaded::check_devices() const {
  const auto failure = [](const Worker& worker) { return worker.scheduler->failure(); };
  if (std::ranges::all_of(workers, [&](const Worker& worker) { return bool(failure(worker)); })) {
    std::rethrow_exception(failure(workers.front()));
  }
}

}  // namespace harken::engine
