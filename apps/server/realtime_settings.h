#pragma once

#include <string>

#include "harken/live.h"
#include "server/json.h"
#include "server/pcm.h"
#include "server/warnings.h"

namespace harken::server {

// The "session" object of OpenAI's realtime protocol.
struct RealtimeSettings {
  std::string model;
  Encoding encoding = Encoding::s16le;
  bool detect_turns = true;  // Otherwise the client commits.
  LiveOptions live{.previews = false, .merge_turns = false, .input_rate = 24000};

  // Takes the nested form or the older flat one. What is not mentioned stays as it is.
  Warnings update(const Json& session);
  [[nodiscard]] Json describe(const std::string& id, bool flat) const;
};

}  // namespace harken::server
