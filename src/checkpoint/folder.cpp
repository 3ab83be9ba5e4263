#include "checkpoint/folder.h"

#include <set>

#include "checkpoint/foreign.h"
#include "checkpoint/pytorch.h"
#include "checkpoint/settings.h"

namespace harken::checkpoint {
namespace fs = std::filesystem;

bool has(const fs::path& folder, const std::string& file) {
  std::error_code ignored;
  return fs::is_regular_file(folder / base::text_path(file), ignored);
}

std::vector<std::string> shard_names(const fs::path& folder) {
  const fs::path path = folder / index_file;
  const auto homes = Settings(path).find<Metadata>("weight_map").value_or(Metadata());
  std::set<std::string> names;
  for (const auto& [tensor, file] : homes) {
    const bool plain = std::ranges::all_of(file, [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
    });
    if (!plain || !file.ends_with(".safetensors")) {
      bad_model("{} lists '{}', which is not a safetensors file beside it", base::path_text(path),
                file);
    }
    names.insert(file);
  }
  if (names.empty() || names.size() > model_limits::shards) {
    bad_model("{} lists {} files, outside 1 to {}", base::path_text(path), names.size(),
              model_limits::shards);
  }
  return {names.begin(), names.end()};
}

std::vector<std::string> weight_files(const fs::path& folder) {
  if (has(folder, weights_file)) return {weights_file};
  if (has(folder, index_file)) return shard_names(folder);
  return {has(folder, pytorch_file) ? pytorch_file : weights_file};
}

StoredTensors map_file(const fs::path& path) {
  const std::string source = base::path_text(path);
  const auto file = std::make_shared<const base::MappedFile>(path);
  const bool pytorch = is_pytorch(file->bytes());
  if (!pytorch) refuse_foreign(file->bytes(), source);
  const auto views = pytorch ? read_pytorch(file->bytes(), source).tensors
                             : Safetensors(file->bytes(), source).tensors();
  StoredTensors tensors;
  for (const auto& [key, view] : views) {
    constexpr std::string_view prefix = "model.";
    tensors[key.substr(key.starts_with(prefix) ? prefix.size() : 0)] = {file, view};
  }
  return tensors;
}

StoredTensors map_tensors(const fs::path& folder, const std::vector<std::string>& files,
                          const std::string& model) {
  StoredTensors tensors;
  for (const std::string& name : files) {
    if (!has(folder, name)) {
      bad_model("{} lacks {}; fetch it, or save the model as safetensors", model, name);
    }
    for (auto& [key, tensor] : map_file(folder / base::text_path(name)))
      tensors[key] = std::move(tensor);
  }
  return tensors;
}

}  // namespace harken::checkpoint
