// One recording, from the engine to its outputs.
#pragma once

#include "archive/destinations.h"
#include "archive/meter.h"

namespace harken::archive {

struct Transcription {
  const Engine& engine;
  const Request& request;
  const RunObserver& observer;
  Meter& meter;
  const Source& source;

  // Gives the text to RunObserver::on_text.
  [[nodiscard]] Result pass_on() const;
  // Text grows in NAME.EXT.harken-part, which stays if the work stops early. A stream cannot be
  // resumed, so its text is then delivered as it stands. It is skipped if another process has
  // finished it meanwhile.
  [[nodiscard]] Result write(Destinations& destinations, const Recipes& recipes) const;
};

}  // namespace harken::archive
