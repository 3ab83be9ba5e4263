#pragma once

#include "flags.h"
#include "harken/options.h"

namespace harken::cli {

// --diarize, --speakers and --speaker.
void add_speaker_flags(Flags& flags, TranscribeOptions& options);

}  // namespace harken::cli
