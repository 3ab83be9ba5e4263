#pragma once

#include <filesystem>

namespace harken::server {

// Whether reading the file takes much memory. The reader of an MP4 keeps an entry for every packet,
// which comes to 14 times the size of the file's own tables: 220 MB for a day of sound.
bool has_large_index(const std::filesystem::path& file);

}  // namespace harken::server
