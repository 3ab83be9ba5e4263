// The options of `harken transcribe`.
#pragma once

#include "commands.h"
#include "harken/archive.h"

namespace harken::cli {

archive::Request parse_settings(Arguments arguments);

}  // namespace harken::cli
