// whisper.cpp's model files.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/files.h"
#include "models/whisper/files/checkpoint.h"

namespace harken::whisper {

bool is_ggml(std::span<const std::byte> bytes);

std::unique_ptr<Checkpoint> open_ggml(const std::shared_ptr<const base::MappedFile>& file,
                                      const std::string& name);

}  // namespace harken::whisper
