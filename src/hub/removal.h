// Takes a model out of a cache that other tools keep their own models in.
#pragma once

#include <filesystem>

namespace harken {

// Removes a cached repository if it holds only what Harken downloads. Otherwise only the weights
// that Harken reads go, since the rest may serve another tool's. `known` says that Harken knows the
// repository by name. Returns false if nothing there is ours. Throws
// std::filesystem::filesystem_error.
bool remove_own_files(const std::filesystem::path& repository, bool known);

}  // namespace harken
