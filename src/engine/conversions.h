// Converted copies of downloaded models, which are kept so that later starts need only map them.
#pragma once

#include "runtime/family.h"

namespace harken::engine {

// Where those of one repository lie.
std::filesystem::path conversions_of(const std::string& repository);

// `model`, opened from that repository's `snapshot`, but loading through its converted copy.
std::unique_ptr<runtime::StoredModel> with_kept_conversion(
    std::unique_ptr<runtime::StoredModel> model, const runtime::Family& family,
    const std::string& repository, const std::filesystem::path& snapshot);

}  // namespace harken::engine
