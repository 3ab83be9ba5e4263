#include "engine/choice.h"

#include <fmt/core.h>

#include "base/host.h"
#include "base/text.h"
#include "engine/defaults.h"
#include "engine/families.h"

namespace harken::engine {

Choice::Choice(const kernels::Device& device, const EngineOptions& options) {
  std::string typed = options.model;
  if (typed.empty()) typed = base::without_margins(base::environment("HARKEN_MODEL"));
  if (typed.empty()) {
    const Means means = means_of(device, options);
    typed = default_model(means, options);
    stand_ins_ = stand_ins(means, options);
    is_default_ = true;
  }
  std::tie(first, second) = split_pair(typed);
  if (!second.empty()) check_name(second);
}

Opened Choice::open(const std::string& model, const DownloadObserver& on_download) const {
  const auto labelled = [&](Download download) {
    download.model = model;
    download.is_default = is_default_;
    return !on_download || on_download(download);
  };
  try {
    return {open_model(model, labelled)};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::network) throw;
    for (const std::string& other : stand_ins_) {
      if (cached_snapshot(hub_model(other).repository).empty()) continue;
      return {open_model(other), fmt::format("{} stands in for {}, which cannot be had: {}", other,
                                             model, error.what())};
    }
    throw;
  }
}

}  // namespace harken::engine
