#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/backend.h"

namespace harken::kernels {

// A whole step adds norms, self-attention, cross-attention, pick, the spectrum and attention with
// relative positions.
enum class Checked { products_and_attention, whole_step };

// Holds a back end's default kernels against the reference on small ragged shapes,
// since some drivers advertise features that they run wrongly. Returns nothing, or one line that
// says what went wrong, after which a back end should drop a tier. A pass is cached for the device,
// driver and tier.
std::string self_check(const std::shared_ptr<Backend>& backend,
                       Checked scope = Checked::whole_step);

// Opens a device at its best tier that passes the check. `next_tier` gets the last tier's fault,
// which is empty at first, and the warnings so far. It returns null when no tier is left.
using NextTier = std::function<std::shared_ptr<Backend>(const std::string& fault,
                                                        const std::vector<std::string>& warnings)>;
std::shared_ptr<Backend> open_checked(const NextTier& next_tier,
                                      Checked scope = Checked::whole_step);

}  // namespace harken::kernels
