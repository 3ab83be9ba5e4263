#include "settings.h"

#include "base/paths.h"
#include "engine_flags.h"
#include "option_flags.h"
#include "output_flags.h"
#include "speaker_flags.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

constexpr const char* examples = R"(
Examples:
  harken talk.mp3                       Print the words
  harken film.mkv -o film.srt           Make subtitles
  harken recordings/ -f all -o out      Transcribe a folder; run it again to resume
  harken rede.m4a --task translate      Translate into English)";

// One temperature starts a ladder that climbs to 1; a list is the ladder itself.
struct Fallback {
  double step = 0.2;  // 0 for no ladder.
  bool off = false;

  void extend(std::vector<double>& temperatures) const {
    if (off) temperatures.resize(1);
    if (!off && temperatures.size() == 1)
      temperatures = options::temperature_ladder(temperatures[0], step);
  }
};

void add_other_flags(Flags& flags, TranscribeOptions& options, Fallback& fallback,
                     bool& context_asked) {
  for (const options::Option& option : options::table(options)) {
    if (option.for_programs || option.heading == "Speech") continue;
    flags.heading(std::string(option.heading));
    if (option.name != "condition_on_previous_text") add_option(flags, option);
  }
  add_speaker_flags(flags, options);
  flags.heading("Search");
  flags.toggle("--condition-on-previous-text", "",
               [&](bool on) { options.condition_on_previous_text = context_asked = on; });
  flags.toggle("--no-condition-on-previous-text", "With --sequential, leave that prompt out",
               [&](bool off) { options.condition_on_previous_text = !off; });
  flags.value("--temperature-increment-on-fallback", "T", "", [&](const std::string& typed) {
    const bool none = is_none(typed) || parse_number(typed, 0, 1) == 0;
    fallback.step = none ? 0 : parse_number(typed, 0.01, 1);
  });
  flags.toggle("--no-fallback", "Never retry a doubtful window at a higher temperature",
               fallback.off);
}

}  // namespace

archive::Request parse_settings(Arguments arguments) {
  archive::Request settings = parse_settings(
      arguments,
      {"[transcribe] [OPTIONS] INPUT...",
       "Turns speech into text. An input is an audio or video file, a folder of them, or - "
       "for\nstandard input. The default model is turbo on a GPU, and parakeet+small on a CPU.",
       command_summary() + examples,
       "name a recording, as in 'harken talk.mp3'; --help shows the rest"});
  std::error_code ignored;
  const bool folder = settings.inputs[0] != "-" && fs::is_directory(settings.inputs[0], ignored);
  check_destination(settings.outputs, folder ? SIZE_MAX : settings.inputs.size());
  return settings;
}

archive::Request parse_settings(Arguments arguments, const Purpose& purpose) {
  archive::Request settings{.outputs = {.formats = {purpose.format}}};
  TranscribeOptions& options = settings.transcribe;
  options.search.temperatures = {0};
  Fallback fallback;
  bool context_asked = false;
  Flags flags(purpose.usage, purpose.about, purpose.footer);
  flags.heading("Model and device");
  add_engine_flags(flags, settings.engine);
  add_speaker_model_flags(flags, settings.engine);
  add_speech_flags(flags, options::table(options));
  add_output_flags(flags, settings.outputs);
  add_other_flags(flags, options, fallback, context_asked);
  for (const std::string& typed : base::expand_wildcards(flags.parse(arguments))) {
    settings.inputs.push_back(typed_path(typed));
  }

  if (settings.inputs.empty()) usage_error(purpose.no_input);
  if (options.end && *options.end <= options.start) usage_error("--end must come after --start");
  if (context_asked && !options.sequential) {
    warn("--condition-on-previous-text has no effect without --sequential");
  }
  fallback.extend(options.search.temperatures);
  settings.engine.task = options.task;
  settings.engine.beam_size =
      options.search.temperatures.front() > 0 ? options.search.best_of : options.search.beam_size;
  return settings;
}

}  // namespace harken::cli
