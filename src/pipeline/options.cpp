#include "transcribe/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harken/languages.h"
#include "harken/typed.h"
#include "transcribe/transcribe.h"

namespace harken {
namespace {

constexpr int vocabulary_with_cantonese = 51866;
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
  for (const char letter : without_margins(text)) {
    const bool space = static_cast<unsigned char>(letter) <= ' ';
    if (!space && after_space && !tidy.empty()) tidy += ' ';
    if (!space) tidy += letter;
    after_space = space;
  }
  return tidy;
}

std::string chosen_language(const ModelConfig& model, const TranscribeOptions& options) {
  std::string typed = tidy_text(options.language);
  for (char& letter : typed) letter = letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  if (typed.empty() || typed == "auto") return model.multilingual ? "" : "en";
  std::string code = typed == many_languages ? typed : language_code(options.language);
  require(model.multilingual || code == "en",
          fmt::format("{} knows only English; for language '{}' use a model without .en, such as "
                      "small",
                      model.name, code));
  require(code != languages().back().code || model.vocabulary >= vocabulary_with_cantonese,
          fmt::format("{} does not know language '{}'; use large-v3 or turbo", model.name, code));
  return code;
}

void check_options(const ModelConfig& model, const TranscribeOptions& options) {
  require(
      options.task != Task::translate || (model.multilingual && model.translates),
      fmt::format("{} cannot translate; use a model that can, such as large-v3, medium or small",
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
                    max_prompt_bytes, max_prompt_tokens));
  }
}

}  // namespace harken
