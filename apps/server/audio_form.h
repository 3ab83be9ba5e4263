#pragma once

#include <map>
#include <string>

#include "server/job.h"

namespace harken::server {

// The fields of OpenAI's transcription and translation routes, and our additions to them.
struct AudioForm {
  UploadJob job;
  std::string response_format = "json";
  bool stream = false;
  bool list_words = false;
  bool list_segments = true;
  bool stream_segments = false;  // Our own events, beside the deltas.
};

using FormFields = std::multimap<std::string, std::string>;

// Takes each option of the table by its name, and OpenAI's names for some of them.
AudioForm parse_audio_form(const FormFields& fields, const TranscribeOptions& defaults);

// Reads the request's body: the file into `upload`, the rest into the result.
AudioForm read_audio_form(const ServerOptions& server, HttpConnection& connection,
                          const Request& request, Spool& upload);

}  // namespace harken::server
