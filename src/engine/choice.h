// The model, or the pair of models, that an engine is to load.
#pragma once

#include "runtime/family.h"

namespace harken::engine {

struct Opened {
  std::unique_ptr<runtime::StoredModel> stored;
  std::string warning;  // Set if it stands in for another.
};

// The one that the options or HARKEN_MODEL name, or else the default for the device. Where a
// default cannot be downloaded, the best model in the cache stands in for it.
class Choice {
 public:
  Choice(const kernels::Device& device, const EngineOptions& options);

  [[nodiscard]] bool is_default() const { return is_default_; }
  [[nodiscard]] Opened open_first(const DownloadObserver& on_download) const {
    return open(first, on_download);
  }
  [[nodiscard]] Opened open_second(const DownloadObserver& on_download) const {
    return open(second, on_download);
  }

  std::string first, second;  // The second may be empty.

 private:
  [[nodiscard]] Opened open(const std::string& model, const DownloadObserver& on_download) const;

  bool is_default_ = false;
  std::vector<std::string> stand_ins_;
};

}  // namespace harken::engine
