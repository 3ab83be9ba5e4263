#include <fmt/core.h>

#include <utility>

#include "c_api/handles.h"
#include "c_api/options.h"
#include "c_api/status.h"
#include "harken/kernels/device.h"

using namespace harken;
using namespace harken::c_api;

namespace {

DownloadObserver download_observer(const harken_callbacks& calls) {
  return [calls](const Download& download) {
    if (calls.on_download != nullptr) {
      calls.on_download(calls.user, download.file.c_str(), download.done, download.total);
    }
    return calls.should_cancel == nullptr || calls.should_cancel(calls.user) == 0;
  };
}

void log_choices(const EngineInfo& info, const harken_callbacks& calls) {
  if (calls.on_log == nullptr) return;
  const std::string choice = fmt::format("{} ({}) on {}", info.model, info.weights, info.device);
  calls.on_log(calls.user, HARKEN_LOG_INFO, choice.c_str());
  for (const std::string& warning : info.warnings) {
    calls.on_log(calls.user, HARKEN_LOG_WARNING, warning.c_str());
  }
}

}  // namespace

const char* harken_version() { return HARKEN_VERSION; }

harken_status harken_list_devices(void (*on_device)(void*, const harken_device*), void* user) {
  return guarded([&] {
    required(on_device, "on_device");
    for (const kernels::DeviceInfo& info : kernels::list_devices()) {
      const harken_device device{.id = info.id.c_str(),
                                 .name = info.name.c_str(),
                                 .problem = info.problem.c_str(),
                                 .memory_bytes = info.memory_bytes};
      on_device(user, &device);
    }
  });
}

harken_status harken_engine_open(const harken_engine_options* options,
                                 const harken_callbacks* callbacks, harken_engine** engine) {
  return produce(engine, [&] {
    const harken_callbacks calls = read(callbacks);
    EngineOptions settings = read(options);
    settings.on_download = download_observer(calls);
    Engine opened(settings);
    log_choices(opened.info(), calls);
    return new harken_engine{std::move(opened)};
  });
}

void harken_engine_close(harken_engine* engine) { delete engine; }

const char* harken_engine_model(const harken_engine* engine) {
  return engine != nullptr ? engine->engine.info().model.c_str() : "";
}

const char* harken_engine_device(const harken_engine* engine) {
  return engine != nullptr ? engine->engine.info().device.c_str() : "";
}

int32_t harken_engine_concurrency(const harken_engine* engine) {
  return engine != nullptr ? engine->engine.concurrency() : 0;
}
