// The engine's options from keyword arguments. What is left out keeps the engine's default. A name
// that is unknown, or a value of the wrong type, raises TypeError.
#pragma once

#include "bindings.h"
#include "harken/live.h"
#include "harken/options.h"

namespace harken::python {

EngineOptions engine_options(const nb::dict& given);
TranscribeOptions transcribe_options(const nb::dict& given);
LiveOptions live_options(const nb::dict& given);

}  // namespace harken::python
