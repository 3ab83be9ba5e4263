#pragma once

#include <optional>
#include <string>

#include "harken/output.h"
#include "server/form_fields.h"

namespace harken::server {

// The fields of OpenAI's transcription and translation routes, and our additions to them.
struct AudioForm {
  UploadJob job;
  std::string response_format = "json";
  std::optional<Format> file_format;  // Where the response is a file of subtitles or a document.
  OutputOptions output;
  std::optional<std::string> script;  // The response is this text, with the recording's times.
  bool stream = false;
  bool list_words = false;
  bool list_segments = true;
  bool stream_segments = false;  // Our own events, beside the deltas.
};

// The task of `defaults` is the route's.
AudioForm parse_audio_form(FormFields fields, const TranscribeOptions& defaults);

// The options of subtitles, by their names.
OutputOptions parse_output_options(FormFields fields);

}  // namespace harken::server
