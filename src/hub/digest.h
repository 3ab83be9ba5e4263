// The hub names a file by its SHA-256 (64 hex digits), or by its SHA-1 as a git blob (40).
#pragma once

#include <filesystem>
#include <string_view>

namespace harken {

bool is_digest(std::string_view text);
bool has_digest(const std::filesystem::path& path, std::string_view digest);

}  // namespace harken
