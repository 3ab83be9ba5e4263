// The networks that tell voices apart, on an engine's devices.
#pragma once

#include <future>
#include <mutex>

#include "harken/models.h"
#include "models/speakers/model.h"
#include "runtime/scheduler.h"

namespace harken::engine {

inline constexpr const char* voices_name = "speakers";  // To `harken models`.

// Its path is empty unless both files are in the cache.
ModelEntry voices_entry();
void pull_voices(const DownloadObserver& on_download);
void remove_voices();

// They are loaded with the engine if it is known to need them, and else by the first job that does.
class Voices final : public runtime::VoiceNetworks {
 public:
  Voices(std::vector<kernels::Device> devices, EngineOptions options, runtime::Profile& profile);

  // Loads them if the engine is known to need them. Where the recogniser leaves memory to spare, it
  // may load meanwhile, and only then is the result valid.
  [[nodiscard]] std::future<void> preload();
  // To be called before `batch` or `submit`. After a failure it may be called again.
  void load(const std::atomic<bool>* cancel);

  [[nodiscard]] int batch(runtime::VoiceTask task) const override;
  std::vector<runtime::Ticket> submit(
      const std::vector<std::shared_ptr<runtime::Work>>& work) override;

 private:
  [[nodiscard]] speakers::Files find_files(const DownloadObserver& on_download,
                                           bool may_download) const;
  void load(const speakers::Files& files);

  std::vector<kernels::Device> devices_;
  EngineOptions options_;
  runtime::Profile& profile_;
  std::timed_mutex loading_;
  std::vector<std::unique_ptr<runtime::Scheduler>> schedulers_;
};

}  // namespace harken::engine
