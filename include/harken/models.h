#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "harken/options.h"

namespace harken {

struct ModelEntry {
  std::string name;
  std::string repository;
  std::filesystem::path path;  // Empty when it is not downloaded.
  uint64_t bytes = 0;
};

// The models known by name, then any other Whisper models in the cache.
std::vector<ModelEntry> list_models();
ModelEntry pull_model(const std::string& model, const DownloadObserver& on_download = {});
void remove_model(const std::string& model);

// Writes one self-contained safetensors file, atomically.
void convert_model(const std::string& model, Weights weights, const std::filesystem::path& output,
                   const DownloadObserver& on_download = {});

}  // namespace harken
