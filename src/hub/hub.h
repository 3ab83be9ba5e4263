#pragma once

#include <filesystem>
#include <string>

#include "harken/options.h"

namespace harken {

// Brings the main branch's model into the cache, verified, and gives its folder. Files that are
// there are kept, partial ones are resumed, and one that another process is fetching is awaited.
std::filesystem::path download_model(const std::string& repository,
                                     const DownloadObserver& on_download);

}  // namespace harken
