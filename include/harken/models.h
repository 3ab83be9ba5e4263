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
// Deletes the files that Harken reads, and leaves those of other tools in the shared cache.
void remove_model(const std::string& model);

// The files that loading it would read. There are none for a synthetic model, or for one that is
// unknown or not on this machine.
std::vector<std::filesystem::path> model_sources(const std::string& model);

// Throws if a converted model at `output` would take the place of a model's own weights.
void check_conversion(const std::string& model, const std::filesystem::path& output);
// Writes one self-contained safetensors file, atomically.
void convert_model(const std::string& model, Weights weights, const std::filesystem::path& output,
                   const DownloadObserver& on_download = {});

}  // namespace harken
