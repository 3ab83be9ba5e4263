// The caller's size-tagged structs, which may be NULL, older than ours or newer.
#pragma once

#include "harken/harken.h"
#include "harken/options.h"
#include "harken/output.h"

namespace harken::c_api {

EngineOptions read(const harken_engine_options* given);
TranscribeOptions read(const harken_options* given);
OutputOptions read(const harken_subtitle_options* given);
harken_callbacks read(const harken_callbacks* given);

}  // namespace harken::c_api
