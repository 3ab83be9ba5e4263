#pragma once

#include <memory>

#include "engine/loaded.h"
#include "engine/router.h"
#include "engine/voices.h"
#include "runtime/profile.h"

namespace harken {

// One model, or a first and a second for what the first cannot do.
struct Engine::Core {
  // Throws what a job with these options would, as far as that is known without a download.
  void check(const TranscribeOptions& options) const;
  // Whatever serves such a job, which may have to be waited for.
  [[nodiscard]] runtime::Recogniser& serving(const TranscribeOptions& options,
                                             const std::atomic<bool>* cancel = nullptr) const;

  EngineInfo info;
  runtime::Profile profile;
  std::unique_ptr<engine::Voices> voices;
  std::unique_ptr<engine::Loaded> first;
  std::unique_ptr<engine::Standby> second;  // It holds a Loaded.
  std::unique_ptr<engine::Router> router;   // Present with `second`.
};

}  // namespace harken
