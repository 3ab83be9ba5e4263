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
  // These run in the order of their declarations, and after the flags of the option table.
  const auto unwanted = std::make_shared<bool>();
  const auto require_wanted = [unwanted] {
    if (*unwanted) usage_error("--diarize none leaves no speakers to count or name");
  };
  flags.value("--diarize", "HOW", "Label speakers by: voices, or channels",
              [&options, unwanted, require_wanted](const std::string& typed) {
                options::set_diarize(options, typed);
                *unwanted = !options.speakers_by_voice && !options.speakers_by_channel;
                if (options.wants_voices()) require_wanted();
              });
  flags.value("--speakers", "N", "How many voices there are, as in 2 or 2-4 (default: found)",
              [&options, require_wanted](const std::string& typed) {
                require_wanted();
                if (options.min_speakers || options.max_speakers)
                  usage_error("give it once, and without --min-speakers or --max-speakers");
                options::set_speakers(options, typed);
              });
  flags.value("--speaker", "NAME=FILE", "Name whoever sounds like this sample; repeatable",
              [&options, require_wanted](const std::string& typed) {
                require_wanted();
                options.known_speakers.push_back(read_speaker(typed));
              });
}

}  // namespace harken::cli
