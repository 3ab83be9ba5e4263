// harken align
#include "harken/align.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json_limits.h"
#include "base/text_file.h"
#include "engine_flags.h"
#include "output_flags.h"
#include "settings.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

// Gives a failure the name of the file that it is about.
template <typename Read>
Transcript from_file(const fs::path& path, Read read) {
  try {
    return read();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::invalid_argument) throw;
    throw Error(error.code(), base::about(base::path_text(path), error.what()));
  }
}

Transcript hear(const fs::path& recording, const archive::Request& request) {
  if (base::lower_case(base::path_text(recording.extension())) == ".json") {
    return from_file(recording, [&] {
      return parse_transcript(base::read_text_file(recording, base::max_transcript_bytes));
    });
  }
  TranscribeOptions options = request.transcribe;
  options.word_timestamps = true;
  EngineOptions loading = request.engine;
  loading.only_for = request.transcribe;
  const Engine engine = open_engine(loading);
  Transcript heard;
  {
    ProgressBar bar;
    const auto show = [&](const Progress& progress) {
      const double end = options.end.value_or(progress.duration.value_or(0));
      bar.show(
          end > options.start ? (progress.position - options.start) / (end - options.start) : -1,
          base::time_text(progress.position) + " done");
    };
    heard = from_file(recording, [&] {
      return engine.transcribe(recording == "-" ? AudioInput(StandardInput()) : recording, options,
                               {.on_progress = show, .cancel = &interrupted()});
    });
  }
  report_profile(engine);
  return heard;
}

}  // namespace

int run_align(Arguments arguments) {
  const archive::Request request = parse_settings(
      arguments,
      {.usage = "align [OPTIONS] RECORDING TEXT",
       .about = "Times a script, or times an SRT or WebVTT file anew, and keeps its text. It "
                "writes srt\n"
                "unless -f says otherwise. RECORDING may be a JSON transcript with word times.",
       .footer = "Examples:\n  harken align talk.mp3 script.txt > talk.srt\n"
                 "  harken align film.mkv late.srt -f srt,vtt -o out",
       .no_input = "name a recording and its text, as in 'harken align talk.mp3 script.txt'",
       .format = Format::srt});
  if (request.inputs.size() != 2) {
    usage_error("name one recording and its text, as in 'harken align talk.mp3 script.txt'");
  }
  const fs::path& recording = request.inputs[0];
  const fs::path& text = request.inputs[1];
  const std::string ending = base::lower_case(base::path_text(recording.extension()));
  if (ending == ".txt" || ending == ".srt" || ending == ".vtt") {
    usage_error("name the recording first, and then its text");
  }
  const Transcript script =
      from_file(text, [&] { return parse_script(base::read_text_file(text, max_script_bytes)); });
  // Before a model is loaded, and perhaps downloaded.
  base::require(recording == "-" || is_taken(recording),
                base::path_text(recording) + ": No such file or directory", ErrorCode::io);
  if (request.outputs.folder) base::make_folders("." / *request.outputs.folder);

  const Transcript timed = align(script, hear(recording, request));
  stop_if_interrupted();
  std::ranges::for_each(timed.warnings, warn);
  bool succeeded = !timed.incomplete;
  if (prints(request.outputs)) {
    print(render(timed, request.outputs.formats.front(), request.outputs.options));
  } else {
    const auto announce = [&](const fs::path& wanted, const fs::path& written) {
      succeeded &= announce_output(request.outputs, wanted, written, {text, recording});
    };
    archive::Saver(request.outputs, announce, &interrupted()).save(text, timed, recording);
  }
  return succeeded ? success_status : failure_status;
}

}  // namespace harken::cli
