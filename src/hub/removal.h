// Takes a model out of a cache that other tools keep their own models in.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>

namespace harken::hub {

// The names in a snapshot that Harken would have downloaded.
struct OwnFiles {
  std::set<std::string> weights;
  std::set<std::string> settings;  // They may also serve another tool's weights.
};

// Removes a cached repository if it holds only what Harken downloads. Otherwise only the weights
// that Harken reads go. `own_files` gives nothing for a snapshot of another kind of model, and
// `known` says that Harken knows the repository by name. Returns false if nothing there is ours.
// Throws std::filesystem::filesystem_error.
bool remove_own_files(
    const std::filesystem::path& repository, bool known,
    const std::function<std::optional<OwnFiles>(const std::filesystem::path&)>& own_files);

}  // namespace harken::hub
