// Speakers as OpenAI's API has them: known ones in the form, and `diarized_json` in the reply.
#pragma once

#include "server/form_fields.h"

namespace harken::server {

// Also our own fields `diarize` and `speakers`.
void take_speakers(FormFields& fields, TranscribeOptions& options);

// A member of the reply's `segments`, which is also an event of a stream.
std::string diarized_segment(const Segment& segment, const TranscribeOptions& options);
std::string diarized_id(const Segment& segment);

}  // namespace harken::server
