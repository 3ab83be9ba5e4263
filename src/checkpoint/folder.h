// The weights in a folder that the transformers library has saved.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "checkpoint/tensors.h"

namespace harken::checkpoint {

inline constexpr const char* weights_file = "model.safetensors";
inline constexpr const char* index_file = "model.safetensors.index.json";  // Of shards, instead.
inline constexpr const char* pytorch_file = "pytorch_model.bin";  // Serves where neither is there.

bool has(const std::filesystem::path& folder, const std::string& file);

// The names of the files that its index lists.
std::vector<std::string> shard_names(const std::filesystem::path& folder);
// Those, or the one file of weights.
std::vector<std::string> weight_files(const std::filesystem::path& folder);

// The tensors of a safetensors file or a PyTorch checkpoint, by their names without "model.".
StoredTensors map_file(const std::filesystem::path& path);
// The tensors of these files together.
StoredTensors map_tensors(const std::filesystem::path& folder,
                          const std::vector<std::string>& files, const std::string& model);

}  // namespace harken::checkpoint
