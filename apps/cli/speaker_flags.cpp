#include "speaker_flags.h"

#include "base/files.h"
#include "harken/option_table.h"
#include "paths.h"
#include "values.h"

namespace harken::cli {
namespace {

KnownSpeaker read_speaker(const std::string& typed) {
  const size_t equals = typed.find('=');
  if (equals == std::string::npos || equals + 1 == typed.size())
    usage_error("give a name and a recording, as in Ada=ada.wav");
  try {
    const base::MappedFile file(typed_path(typed.substr(equals + 1)));
    // One byte too many is enough to be refused.
    const std::string_view bytes =
        base::as_text(file.bytes()).substr(0, options::max_speaker_sample_bytes + 1);
    return {std::string(trimmed(typed.substr(0, equals))),
            std::make_shared<const std::string>(bytes)};
  } catch (const Error& error) {
    usage_error(error.what());
  }
}

}  // namespace

void add_speaker_flags(Flags& flags, TranscribeOptions& options) {
  flags.heading("Audio");
  flags.value("--diarize", "HOW", "Label speakers by: voices, or channels",
              [&](const std::string& typed) { options::set_diarize(options, typed); });
  flags.value("--speakers", "N", "How many voices there are, as in 2 or 2-4 (default: found)",
              [&](const std::string& typed) { options::set_speakers(options, typed); });
  flags.value(
      "--speaker", "NAME=FILE", "Name whoever sounds like this sample; repeatable",
      [&](const std::string& typed) { options.known_speakers.push_back(read_speaker(typed)); });
}

}  // namespace harken::cli
