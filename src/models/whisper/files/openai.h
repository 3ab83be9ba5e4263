// The .pt files of openai-whisper.
#pragma once

#include <filesystem>

#include "models/whisper/files/checkpoint.h"

namespace harken::whisper {

// Whether it is such a file. Throws for a PyTorch checkpoint that is damaged.
bool is_openai(std::span<const std::byte> bytes, const std::string& name);

// The file holds no vocabulary. That comes from its folder, or else from the hub.
std::unique_ptr<Checkpoint> open_openai(const std::filesystem::path& path, const std::string& name);

}  // namespace harken::whisper
