// Paths as users type them, where the standard library falls short.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace harken::base {

// The one absolute spelling of a path, whose end need not exist. Unlike weakly_canonical under
// MinGW, it understands \\server\share. Throws std::filesystem::filesystem_error.
std::filesystem::path real_path(const std::filesystem::path& path);

// Windows' shells leave * and ? to each program. There, a path whose last part matches entries of
// its folder gives way to them.
std::vector<std::string> expand_wildcards(const std::vector<std::string>& typed);

}  // namespace harken::base
