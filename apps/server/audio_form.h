#pragma once

#include <map>
#include <optional>
#include <string>

#include "harken/output.h"
#include "server/job.h"

namespace harken::server {

// The fields of OpenAI's transcription and translation routes, and our additions to them.
struct AudioForm {
  UploadJob job;
  std::string response_format = "json";
  std::optional<Format> file_format;  // Where the response is a file of subtitles or a document.
  OutputOptions output;
  std::optional<Transcript> script;  // The response is this text, with the recording's times.
  bool stream = false;
  bool list_words = false;
  bool list_segments = true;
  bool stream_segments = false;  // Our own events, beside the deltas.
};

using FormFields = std::multimap<std::string, std::string>;

// Takes each option of the table by its name, and OpenAI's names for some of them.
AudioForm parse_audio_form(const FormFields& fields, const TranscribeOptions& defaults);

// The options of subtitles, by their names.
OutputOptions parse_output_options(const FormFields& fields);

// Reads the request's body: the file into `upload`, the rest into the result.
AudioForm read_audio_form(const ServerOptions& server, HttpConnection& connection,
                          const Request& request, Spool& upload);

}  // namespace harken::server
