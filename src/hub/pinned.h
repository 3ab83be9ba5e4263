// Single files whose bytes are known beforehand, so that no hub need be trusted.
#pragma once

#include <filesystem>
#include <string_view>

#include "harken/options.h"

namespace harken::hub {

enum class Host { hugging_face, modelscope };

struct PinnedFile {
  Host host = Host::hugging_face;
  std::string_view repository;
  std::string_view revision;
  std::string_view name;
  std::string_view sha256;
  uint64_t size = 0;
};

// Where it is in the cache, or would be.
std::filesystem::path cached_path(const PinnedFile& file);
// The same, after a download if it is missing or damaged.
std::filesystem::path download_pinned(const PinnedFile& file, const DownloadObserver& on_download);

}  // namespace harken::hub
