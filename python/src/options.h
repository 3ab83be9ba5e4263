// The engine's options from keyword arguments. What is left out keeps the engine's default, and so
// does None, except where the option itself can be absent. A name that is unknown, or a value of
// the wrong type, raises TypeError.
#pragma once

#include <nanobind/stl/tuple.h>

#include "bindings.h"
#include "harken/option_table.h"
#include "harken/output.h"

namespace harken::python {

void take_keywords(const nb::dict& given, const options::Table& rows);

template <class Options>
Options from_keywords(const nb::dict& given) {
  Options result;
  take_keywords(given, options::table(result));
  return result;
}

// It also takes `diarize`, `speakers` and `known_speakers`, which are no rows of the table.
template <>
TranscribeOptions from_keywords(const nb::dict& given);

}  // namespace harken::python
