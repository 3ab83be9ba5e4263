#pragma once

#include <optional>
#include <string>

#include "server/job.h"

namespace harken::server {

// The fields of OpenAI's transcription and translation routes, and our additions to them.
struct AudioForm {
  Job job;
  std::string response_format = "json";
  bool stream = false;
  bool list_words = false;
  bool list_segments = true;
  bool stream_segments = false;  // Our own events, beside the deltas.
};

// Reads the request's body: the file into `upload`, the rest into the result.
AudioForm read_audio_form(const ServerOptions& server, HttpConnection& connection,
                          const Request& request, Spool& upload);

}  // namespace harken::server
