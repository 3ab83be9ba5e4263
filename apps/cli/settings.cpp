#include "settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text_file.h"
#include "engine_flags.h"
#include "harken/languages.h"
#include "paths.h"
#include "values.h"

namespace harken::cli {
namespace {

constexpr size_t max_prompt_file_bytes = size_t{1} << 20;

constexpr const char* examples = R"(
Examples:
  harken talk.mp3                       Print the words
  harken film.mkv -f srt > film.srt     Make subtitles
  harken recordings/ -f all -o out      Transcribe a folder; run it again to resume
  harken rede.m4a --task translate      Translate into English)";

// The file's lines that are not blank, joined by `separator`.
std::string read_lines(const std::string& path, std::string_view separator) {
  try {
    std::string text = base::read_text_file(typed_path(path), max_prompt_file_bytes);
    std::ranges::replace(text, '\r', '\n');
    std::string joined;
    for (const std::string& line : split(text, '\n')) {
      if (!line.empty()) joined.append(joined.empty() ? "" : separator).append(line);
    }
    return joined;
  } catch (const Error& error) {
    usage_error(path + ": " + error.what());
  }
}

std::string parse_language(const std::string& typed) {
  const std::string word = base::lower_case(trimmed(typed));
  if (word.empty() || word == "auto" || word == "none") return {};
  return word == "multi" ? word : language_code(trimmed(typed));
}

void add_audio_flags(Flags& flags, TranscribeOptions& options) {
  flags.heading("Audio");
  flags.value("--start", "TIME", "Begin at these seconds or [hh:]mm:ss",
              [&](const std::string& typed) { options.start = parse_time(typed); });
  flags.value("--end", "TIME", "Stop there. Times stay in the file's clock",
              [&](const std::string& typed) { options.end = parse_time(typed); });
  flags.value("--track", "N", "The audio track, from 0", [&](const std::string& typed) {
    options.track = static_cast<int>(parse_integer(typed, 0, 999));
  });
  flags.value("--channel", "N", "Use one channel, from 0", [&](const std::string& typed) {
    options.channel = static_cast<int>(parse_integer(typed, 0, 999));
  });
  flags.value("--diarize", "channels", "Label speakers by the channel that they are on",
              [&](const std::string& typed) {
                options.speakers_by_channel = parse_choice(typed, {"channels", "none"}) == 0;
              });
  flags.value("--vad-threshold", "P", "How sure the speech detector must be, 0 to 1 (0.5)",
              [&](const std::string& typed) { options.vad_threshold = parse_number(typed, 0, 1); });
  flags.toggle("--no-vad", "Transcribe everything, with no speech detector",
               [&](bool on) { options.vad = !on; });
}

void add_threshold(Flags& flags, const std::string& name, std::optional<double>& into) {
  flags.value(name, "X", "", [&into](const std::string& typed) {
    into = is_none(typed) ? std::nullopt : std::optional(parse_number(typed, -100, 100));
  });
}

// One temperature starts a ladder that climbs to 1; a list is the ladder itself.
struct Temperatures {
  std::vector<double> given{0};
  std::optional<double> step = 0.2;
  bool no_fallback = false;

  [[nodiscard]] std::vector<double> ladder() const {
    if (no_fallback) return {given.front()};
    std::vector<double> all = given;
    if (given.size() > 1 || !step) return all;
    for (int n = 1; given[0] + n * *step < 1 + 1e-6; ++n) {
      all.push_back(std::min(1.0, std::round((given[0] + n * *step) * 1e6) / 1e6));
    }
    return all;
  }
};

void add_search_flags(Flags& flags, TranscribeOptions& options, Temperatures& temperatures) {
  SearchOptions& search = options.search;
  const auto width = [](int& into) {
    return [&into](const std::string& typed) {
      into = is_none(typed) ? 1 : static_cast<int>(parse_integer(typed, 1, max_beam_size));
    };
  };
  flags.heading("Search");
  flags.value("--beam-size", "N", "Beams (5); 1 is greedy, and faster", width(search.beam_size));
  flags.value("--best-of", "N", "Samples drawn above temperature 0 (5)", width(search.best_of));
  flags.value("--temperature", "T", "The first temperature (0), or a comma list to try in turn",
              [&](const std::string& typed) {
                temperatures.given.clear();
                for (const std::string& item : split(typed, ',')) {
                  temperatures.given.push_back(parse_number(item, 0, 1));
                }
              });
  flags.value("--temperature-increment-on-fallback", "T", "", [&](const std::string& typed) {
    const bool off = is_none(typed) || parse_number(typed, 0, 1) == 0;
    temperatures.step = off ? std::nullopt : std::optional(parse_number(typed, 0.01, 1));
  });
  flags.toggle("--no-fallback", "Never retry a doubtful window at a higher temperature",
               temperatures.no_fallback);
  flags.value("--seed", "N", "For sampling (0)",
              [&](const std::string& typed) { search.seed = parse_integer(typed, 0, INT64_MAX); });
  flags.toggle("--no-timestamps", "Decode without timestamp tokens",
               [&](bool on) { search.timestamps = !on; });
  flags.toggle("--sequential",
               "The reference algorithm: one window after another, each\n"
               "prompted with the text before it",
               options.sequential);
  flags.toggle("--condition-on-previous-text", "", options.condition_on_previous_text);
  flags.value("--patience", "X", "", [&](const std::string& typed) {
    search.patience = is_none(typed) ? 1 : parse_number(typed, 0.1, 10);
  });
  add_threshold(flags, "--length-penalty", search.length_penalty);
  add_threshold(flags, "--compression-ratio-threshold", search.compression_ratio_threshold);
  add_threshold(flags, "--logprob-threshold", search.logprob_threshold);
  add_threshold(flags, "--no-speech-threshold", search.no_speech_threshold);
}

template <typename T>
std::string spell(const std::optional<T>& value) {
  return value ? fmt::format("{}", *value) : "none";
}

}  // namespace

void add_speech_flags(Flags& flags, TranscribeOptions& options) {
  flags.heading("Speech");
  flags.value("-l,--language", "LANG",
              "A code or an English name (default: detected); multi follows switches",
              [&](const std::string& typed) { options.language = parse_language(typed); });
  flags.value("--task", "TASK", "transcribe (default), or translate into English",
              [&](const std::string& typed) {
                options.task = static_cast<Task>(parse_choice(typed, {"transcribe", "translate"}));
              });
  flags.text("--prompt,--initial-prompt", "TEXT", "Context for the start", options.prompt);
  flags.value("--prompt-file", "FILE", "The same, from a file",
              [&](const std::string& path) { options.prompt = read_lines(path, " "); });
  flags.text("--hotwords", "TEXT", "Names and terms to expect throughout", options.hotwords);
  flags.value("--hotwords-file", "FILE", "The same, from a file with one a line",
              [&](const std::string& path) { options.hotwords = read_lines(path, ", "); });
  flags.toggle("--carry-initial-prompt", "", [&](bool on) {
    if (on) options.hotwords = trimmed(std::exchange(options.prompt, {}) + " " + options.hotwords);
  });
}

Settings parse_settings(Arguments arguments) {
  Settings settings;
  TranscribeOptions& options = settings.transcribe;
  Temperatures temperatures;
  Flags flags("[transcribe] [OPTIONS] INPUT...",
              "Turns speech into text. An input is an audio or video file, a folder of them, or - "
              "for\nstandard input. The default model is turbo on a GPU that holds it, else base.",
              command_summary() + examples);
  flags.heading("Model and device");
  add_engine_flags(flags, settings.engine);
  add_speech_flags(flags, options);
  flags.toggle("--word-timestamps", "Time each word in JSON (subtitles always do)",
               options.word_timestamps);
  add_output_flags(flags, settings.output);
  add_audio_flags(flags, options);
  add_search_flags(flags, options, temperatures);
  settings.inputs = flags.parse(arguments);

  if (settings.inputs.empty()) {
    usage_error("name a recording, as in 'harken talk.mp3'; --help shows the rest");
  }
  if (options.end && *options.end <= options.start) usage_error("--end must come after --start");
  options.search.temperatures = temperatures.ladder();
  settings.engine.task = options.task;
  settings.engine.beam_size =
      options.search.temperatures.front() > 0 ? options.search.best_of : options.search.beam_size;
  settings.output.options.speakers = options.speakers_by_channel;
  return settings;
}

TranscribeOptions Settings::options_for(std::span<const Format> formats) const {
  TranscribeOptions options = transcribe;
  options.word_timestamps |= std::ranges::any_of(formats, is_subtitle);
  return options;
}

std::string Settings::recipe(const TranscribeOptions& options) const {
  const SearchOptions& search = options.search;
  std::string text = fmt::format(" {}\n", int(engine.weights));
  text += fmt::format("{} {} {} {} {}\n", options.language, int(options.task),
                      json_string(options.prompt), json_string(options.hotwords),
                      options.word_timestamps);
  text += fmt::format("{} {} {} {} {} {} {} {}\n", options.vad, options.vad_threshold,
                      options.sequential, options.condition_on_previous_text, options.start,
                      spell(options.end), spell(options.track), options.speakers_by_channel);
  text += fmt::format("{} {} {} {} {} {} {} {} {}", search.beam_size, search.patience,
                      search.best_of, spell(search.length_penalty),
                      spell(search.compression_ratio_threshold), spell(search.logprob_threshold),
                      spell(search.no_speech_threshold), search.seed, search.timestamps);
  for (const double temperature : search.temperatures) text += fmt::format(" {}", temperature);
  if (options.channel) text += fmt::format("\nchannel {}", *options.channel);
  return text;
}

std::string Settings::recipe(Format format) const {
  TranscribeOptions options = transcribe;
  options.word_timestamps &= format == Format::json;
  if (!is_subtitle(format)) return recipe(options);
  const SubtitleOptions& shape = output.options.subtitles;
  return fmt::format("{}\n{} {} {} {} {}", recipe(options), shape.max_line_width,
                     shape.max_line_count, shape.max_words, shape.max_seconds,
                     output.options.highlight_words);
}

}  // namespace harken::cli
