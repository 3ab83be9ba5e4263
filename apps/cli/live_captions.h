// The page that `harken live --captions` serves.
#pragma once

#include <optional>

#include "access_flags.h"
#include "endpoint.h"
#include "flags.h"
#include "harken/live.h"
#include "server/captions.h"

namespace harken::cli {

struct CaptionSettings {
  std::optional<Endpoint> endpoint;
  AccessSettings access;
};

void add_caption_flags(Flags& flags, CaptionSettings& settings);

// It does nothing without --captions. It starts before the model loads, so that a port in use is
// reported before any download.
class LiveCaptions {
 public:
  explicit LiveCaptions(const CaptionSettings& settings);

  void add(const LiveEvent& event);

 private:
  std::optional<server::CaptionPage> page_;
};

}  // namespace harken::cli
