// The model.bin of CTranslate2, which is what faster-whisper loads.
#pragma once

#include <filesystem>
#include <string>

#include "models/whisper/files/stored.h"

namespace harken::whisper {

struct CTranslate2Weights {
  ModelConfig shape;
  StoredTensors tensors;  // Under their Hugging Face names.
};

CTranslate2Weights read_ctranslate2(const std::filesystem::path& path, const std::string& name);

}  // namespace harken::whisper
