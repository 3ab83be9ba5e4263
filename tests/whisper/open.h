#pragma once

#include "base/files.h"
#include "engine/families.h"
#include "models/whisper/family.h"

namespace harken::whisper {

// The checkpoint behind a model as users name it.
inline std::shared_ptr<const Checkpoint> open_checkpoint(const std::string& model) {
  std::unique_ptr<runtime::StoredModel> stored = engine::open_model(model);
  // One from the hub comes wrapped with its kept conversions, which its folder does not.
  if (dynamic_cast<const StoredWhisper*>(stored.get()) == nullptr) {
    const std::string repository = engine::hub_model(model).repository;
    stored = engine::open_model(base::path_text(engine::cached_snapshot(repository)));
  }
  return dynamic_cast<const StoredWhisper&>(*stored).checkpoint;
}

}  // namespace harken::whisper
