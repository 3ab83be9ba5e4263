#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "harken/options.h"

namespace harken::hub {

inline constexpr const char* config_file = "config.json";  // It says what kind of model it is.

// Gets the files of one revision of a repository.
class Fetcher {
 public:
  virtual ~Fetcher() = default;
  [[nodiscard]] virtual const std::string& repository() const = 0;
  [[nodiscard]] virtual std::filesystem::path snapshot() const = 0;  // Where they appear.
  virtual bool get(const std::string& name) = 0;  // False when the hub has no such file.
  void require(const std::string& name);
  void require_weights();  // As transformers saves them, whole or in shards.
};

// Brings the main branch's model into the cache, verified, and gives its folder. `fetch_rest` is
// called once the configuration is there. Files that are in the cache are kept, partial ones are
// resumed, and one that another process is fetching is awaited.
std::filesystem::path download_model(const std::string& repository,
                                     const DownloadObserver& on_download,
                                     const std::function<void(Fetcher&)>& fetch_rest);

}  // namespace harken::hub
