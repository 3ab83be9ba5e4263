#pragma once

#include "base/files.h"
#include "harken/delivery.h"

namespace harken::cli {

namespace fs = std::filesystem;
using archive::is_taken;

// A path as typed, if it exists. Otherwise it loses the spaces, carriage return and quotes that
// scripts and pasting put around it, and "~/" is the home folder.
fs::path typed_path(std::string_view typed);

}  // namespace harken::cli
