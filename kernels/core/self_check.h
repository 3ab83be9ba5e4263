#pragma once

#include <memory>
#include <string>

#include "core/backend.h"

namespace harken::kernels {

// Holds a back end's default products and attention against the reference on small ragged shapes,
// since some drivers advertise features that they run wrongly. Returns nothing, or one line that
// says what went wrong, after which a back end should drop a tier. A pass is cached for the device,
// driver and tier.
std::string self_check(const std::shared_ptr<Backend>& backend);

}  // namespace harken::kernels
