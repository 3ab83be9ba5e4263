#pragma once

#include "engine/families.h"
#include "models/whisper/family.h"

namespace harken::whisper {

// The checkpoint behind a model as users name it.
inline std::shared_ptr<const Checkpoint> open_checkpoint(const std::string& model) {
  return dynamic_cast<const StoredWhisper&>(*engine::open_model(model)).checkpoint;
}

}  // namespace harken::whisper
