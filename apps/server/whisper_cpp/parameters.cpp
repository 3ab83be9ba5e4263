#include "server/whisper_cpp/parameters.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "harken/error.h"
#include "harken/option_table.h"
#include "harken/option_values.h"

namespace harken::whisper_cpp {
namespace {

using options::parse_integer, options::parse_number;
using Setter = std::function<void(const std::string&)>;
using enum Parameter::Support;

constexpr double most = 2e9;  // Of its integers.
constexpr std::string_view own_cutting = "Harken cuts speech at pauses by rules of its own";

Setter into_milliseconds(double& seconds) {
  return [&](const std::string& typed) { seconds = parse_number(typed, 0, most) / 1000; };
}

// Below 1, whisper.cpp means one candidate.
Setter into_width(int& width) {
  return [&](const std::string& typed) {
    width = std::max(1, static_cast<int>(parse_integer(typed, -1, max_beam_size)));
  };
}

Setter into_option(TranscribeOptions& all, std::string_view name) {
  return [option = find(options::table(all), name)](const std::string& typed) {
    options::set(option, typed);
  };
}

// Clients spell truth as whisper.cpp's server reads it.
std::string truth(const std::string& typed) {
  const size_t choice =
      options::parse_choice(typed, {"false", "true", "0", "1", "no", "yes", "n", "y"});
  return choice % 2 == 1 ? "true" : "false";
}

bool is_usual(const Parameter& parameter, const std::string& value) {
  if (parameter.placeholder.empty()) return value == "false";
  if (parameter.placeholder != "N") return value == parameter.usual;
  // Its numbers are floats, which clients may print with more digits.
  const auto number = [](std::string_view text) {
    return static_cast<float>(parse_number(text, -1e38, INFINITY));
  };
  return !parameter.usual.empty() && number(value) == number(parameter.usual);
}

}  // namespace

Setter into(bool& field, bool when_on) {
  return [&field, when_on](const std::string& typed) { field = (typed == "true") == when_on; };
}

Setter into(std::string& field) {
  return [&field](const std::string& typed) { field = typed; };
}

// clang-format off
Parameters parameters(Settings& settings) {
  TranscribeOptions& all = settings.options;
  return {
      {"language", "l", "LANG", "A code, a name or a list of them, or auto", "-l LANG",
       into_option(all, "language")},
      {"detect-language", "dl", "", "Only detect the language",
       "-f json, which names the language", into(settings.detect_only)},
      {"translate", "tr", "", "Translate into English", "--task translate",
       [&](const std::string& on) { all.task = on == "true" ? Task::translate : Task::transcribe; }},
      {"prompt", "", "TEXT", "Context for every window", "--prompt TEXT", into(all.prompt)},
      {"carry-initial-prompt", "", "", "Give it to every window, as Harken always does",
       "nothing, as the prompt applies to every window"},
      {"diarize", "di", "", "Label speakers by their channels", "--diarize channels",
       into(all.speakers_by_channel)},
      {"offset-t", "ot", "N", "Begin after so many milliseconds", "--start SECONDS",
       into_milliseconds(all.start)},
      {"duration", "d", "N", "Hear only so many milliseconds", "--end SECONDS",
       into_milliseconds(settings.duration)},
      {"offset-n", "on", "N", "Add this to the numbers of SubRip cues", "",
       [&](const std::string& typed) {
         settings.first_number = 1 + static_cast<int>(parse_integer(typed, 0, most));
       }},
      {"max-len", "ml", "N", "Split segments that have more characters", "--max-line-width N",
       [&](const std::string& typed) {
         settings.max_length = static_cast<int>(parse_integer(typed, 0, most));
       }},
      {"split-on-word", "sow", "", "Split them between words, not tokens",
       "--max-line-width N, which splits between words", into(settings.split_on_word)},
      {"no-timestamps", "nt", "", "Leave the times out of the printed text", "--no-timestamps",
       into(settings.timestamps, false)},
      {"beam-size", "bs", "N", "Beams; 1 is greedy", "--beam-size N",
       into_width(all.search.beam_size)},
      {"best-of", "bo", "N", "Samples drawn above temperature 0", "--best-of N",
       into_width(all.search.best_of)},
      {"temperature", "tp", "N", "The first temperature", "--temperature X",
       [&](const std::string& typed) { all.search.temperatures = {parse_number(typed, 0, 2)}; }},
      {"temperature-inc", "tpi", "N", "The step to each further temperature",
       "--temperature-increment-on-fallback X",
       [&](const std::string& typed) {
         const bool none = parse_number(typed, 0, 1) == 0;
         settings.temperature_step = none ? 0 : parse_number(typed, 0.04, 1);
       }},
      {"logprob-thold", "lpt", "N", "Retry text whose mean log-probability is lower",
       "--logprob-threshold X", into_option(all, "logprob_threshold")},
      {"no-speech-thold", "nth", "N", "Above this, doubtful text counts as silence",
       "--no-speech-threshold X", into_option(all, "no_speech_threshold")},
      {"max-context", "mc", "N", "Limit earlier text, of which Harken uses none; 0 drops --prompt",
       "nothing, as no window is prompted with earlier text by default",
       [&](const std::string& typed) {
         settings.max_context = static_cast<int>(parse_integer(typed, -1, most));
       }},
      {"suppress-nst", "sns", "", "Suppress non-speech symbols, as Harken always does",
       "nothing, as non-speech symbols are suppressed by default"},
      {"vad", "", "", "Detect speech first, as Harken always does", "--vad", into(all.vad)},
      {"vad-threshold", "vt", "N", "How sure the speech detector must be", "--vad-threshold X",
       into_option(all, "vad_threshold")},

      {"audio-ctx", "ac", "N", "the encoder always takes a whole window", "", {}, ignored, "0"},
      {"word-thold", "wt", "N", "times come from an alignment, which has no threshold", "", {},
       ignored, "0.01"},
      {"entropy-thold", "et", "N", "Harken judges repetition by how well the text compresses",
       "--compression-ratio-threshold X", {}, ignored, "2.4"},
      {"debug-mode", "debug", "", "there is no debug mode", "--profile", {}, ignored},
      {"vad-min-speech-duration-ms", "vspd", "N", own_cutting, "", {}, ignored, "250"},
      {"vad-min-silence-duration-ms", "vsd", "N", own_cutting, "", {}, ignored, "100"},
      {"vad-max-speech-duration-s", "vmsd", "N", own_cutting, "", {}, ignored, "3.402823466e38"},
      {"vad-speech-pad-ms", "vp", "N", own_cutting, "", {}, ignored, "30"},
      {"vad-samples-overlap", "vo", "N", own_cutting, "", {}, ignored, "0.1"},
      {"tinydiarize", "tdrz", "", "Harken does not read a tinydiarize model's speaker turns",
       "--diarize channels", {}, refused},
  };
}
// clang-format on

void apply(const Parameter& parameter, const std::string& spelling, const std::string& typed,
           std::vector<std::string>& warnings) {
  try {
    const std::string value = parameter.placeholder.empty() ? truth(typed) : typed;
    if (parameter.support == honoured) {
      if (parameter.set) return parameter.set(value);
      if (value == "false") warnings.push_back(spelling + " is ignored: it cannot be turned off");
      return;
    }
    if (is_usual(parameter, value)) return;
  } catch (const Error& error) {
    throw Error(ErrorCode::invalid_argument, spelling + ": " + error.what());
  }
  if (parameter.support == refused) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("{} is not supported: {}", spelling, parameter.help));
  }
  warnings.push_back(fmt::format("{} is ignored: {}", spelling, parameter.help));
}

void Settings::finish(bool needs_tokens, std::vector<std::string>& warnings) {
  if (duration > 0) options.end = options.start + duration;
  options.search.temperatures =
      options::temperature_ladder(options.search.temperatures.front(), temperature_step);
  if (max_context >= 0 && !options.prompt.empty()) {
    warnings.emplace_back(max_context == 0
                              ? "the prompt is dropped, as the context is limited to 0 tokens"
                              : "the limit on the context does not shorten the prompt");
    if (max_context == 0) options.prompt.clear();
  }
  options.word_timestamps = options.token_timestamps = needs_tokens || max_length > 0;
}

}  // namespace harken::whisper_cpp
