// Rows of the option tables as flags, with the aliases that only the command has.
#pragma once

#include "flags.h"
#include "harken/option_table.h"

namespace harken::cli {

// The flag is the name with dashes. A switch that is on by default is shown as --no-NAME.
void add_option(Flags& flags, const options::Option& option);

// The rows under "Speech": language, task, prompt and hotwords.
void add_speech_flags(Flags& flags, const options::Table& rows);

}  // namespace harken::cli
