#include "pipeline/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "harken/languages.h"
#include "pipeline/transcribe.h"

namespace harken::pipeline {
namespace {

constexpr size_t most_temperatures = 32;
constexpr double latest_time = 1e7;

void require(bool holds, const std::string& message) {
  if (!holds) throw Error(ErrorCode::invalid_argument, message);
}

// Refuses what is not a number, too.
void require_between(const char* what, double value, double least, double most) {
  require(value >= least && value <= most,
          fmt::format("{} must be between {} and {}, not {}", what, least, most, value));
}

void check_search(const SearchOptions& search) {
  require_between("the beam size", search.beam_size, 1, max_beam_size);
  require_between("best-of", search.best_of, 1, max_beam_size);
  require_between("patience", search.patience, 0.1, 10);
  require_between("the length penalty", search.length_penalty.value_or(0), 0, 1);
  require_between("the number of temperatures", static_cast<double>(search.temperatures.size()), 1,
                  most_temperatures);
  for (const double temperature : search.temperatures) {
    require_between("a temperature", temperature, 0, 2);
  }
  require_between("the no-speech threshold", search.no_speech_threshold.value_or(0), 0, 1);
  require(!std::isnan(search.logprob_threshold.value_or(0)) &&
              !std::isnan(search.compression_ratio_threshold.value_or(0)),
          "a threshold must be a number");
}

}  // namespace

std::string tidy_text(std::string_view text) {
  std::string tidy;
  bool after_space = false;
  for (const char letter : base::without_margins(text)) {
    const bool space = static_cast<unsigned char>(letter) <= ' ';
    if (!space && after_space && !tidy.empty()) tidy += ' ';
    if (!space) tidy += letter;
    after_space = space;
  }
  return tidy;
}

std::string chosen_language(const runtime::Traits& model, const TranscribeOptions& options) {
  const std::string typed = base::lower_case(tidy_text(options.language));
  const bool multilingual = model.languages.size() > 1;
  if (typed.empty() || typed == "auto") return multilingual ? "" : model.languages.front();
  std::string code = typed == many_languages ? typed : language_code(options.language);
  const bool known = std::ranges::count(model.languages, code) > 0;
  if (!multilingual && !known) {
    std::string only(
        std::ranges::find(languages(), model.languages.front(), &Language::code)->name);
    only[0] -= 'a' - 'A';
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format(
            "{} knows only {}; for language '{}' use a model of many languages, such as small",
            model.name, only, code));
  }
  require(known || code == many_languages,
          fmt::format("{} does not know language '{}'; use large-v3 or turbo", model.name, code));
  return code;
}

void check_options(const runtime::Traits& model, const TranscribeOptions& options) {
  require(
      options.task != Task::translate || model.translates,
      fmt::format("{} cannot translate; use a model that can, such as large-v3, medium or small",
                  model.name));
  require(model.context_tokens > 0 || tidy_text(options.prompt + options.hotwords).empty(),
          fmt::format("{} takes no prompt or hotwords; leave them out, or use a Whisper model",
                      model.name));
  chosen_language(model, options);
  check_search(options.search);
  require_between("the speech detector's threshold", options.vad_threshold, 0, 1);
  require_between("the start", options.start, 0, latest_time);
  require(!options.end || *options.end > options.start,
          fmt::format("the end, {} s, must come after the start, {} s", options.end.value_or(0),
                      options.start));
  require(options.track.value_or(0) >= 0, "audio tracks are counted from 0");
  require(options.channel.value_or(0) >= 0, "channels are counted from 0");
  require(!(options.channel && options.speakers_by_channel),
          "speakers cannot be labelled by channel when one channel is chosen; leave out one of "
          "the two");
  require(!(options.sequential && options.speakers_by_channel),
          "speakers cannot be labelled in sequential mode; leave out one of the two");
  if (std::max(options.prompt.size(), options.hotwords.size()) > max_prompt_bytes) {
    throw Error(
        ErrorCode::too_large,
        fmt::format("a prompt or hotword list may have at most {} bytes, and only {} tokens "
                    "are used",
                    max_prompt_bytes, model.context_tokens));
  }
}

}  // namespace harken::pipeline
