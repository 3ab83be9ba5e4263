// The options of `harken transcribe`.
#pragma once

#include "commands.h"
#include "harken/archive.h"

namespace harken::cli {

// A command that takes the same options.
struct Purpose {
  std::string usage;
  std::string about;
  std::string footer;
  std::string no_input;  // The error.
  Format format = Format::txt;
};

archive::Request parse_settings(Arguments arguments);
archive::Request parse_settings(Arguments arguments, const Purpose& purpose);

}  // namespace harken::cli
