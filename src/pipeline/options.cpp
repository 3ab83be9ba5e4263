#include "pipeline/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/messages.h"
#include "base/text.h"
#include "harken/languages.h"
#include "harken/option_table.h"
#include "harken/option_values.h"
#include "pipeline/letters.h"
#include "pipeline/transcribe.h"

namespace harken::pipeline {
namespace {

// Without a byte-order mark or outer spaces, and with each run of white space as one space.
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

}  // namespace

std::vector<int> encode_typed(const runtime::Recogniser& recogniser, std::string_view text) {
  const std::string tidy = tidy_text(text);
  return tidy.empty() ? std::vector<int>() : recogniser.tokenize(" " + tidy);
}

std::string closed_list(std::string_view hotwords) {
  const std::string list = tidy_text(hotwords);
  return list.empty() || ends_sentence(list) ? list : list + ".";
}

std::vector<runtime::Primer> primers_for(const std::string& language, Task task, bool prompted) {
  if (task == Task::translate) return {};
  std::set<std::string> named;
  for (const std::string& name : options::split(base::folded(language), ',')) {
    if (!name.empty() && name != "auto" && name != many_languages)
      named.insert(language_and_script(name));
  }
  std::vector<runtime::Primer> primers;
  if (named.contains("zh-Hant")) {
    primers.push_back({"zh", "這是一段對話，我們說國語。"});
  } else if (named.contains("zh-Hans") || !prompted) {
    primers.push_back({"zh", "这是一段对话，我们说汉语。"});
  }
  if (named.contains("hi") && !prompted) primers.push_back({"hi", "यह बातचीत हिंदी में है।"});
  return primers;
}

std::vector<std::string> language_candidates(const std::string& language) {
  if (language.find(',') == std::string::npos) return {};
  std::vector<std::string> codes = options::split(language, ',');
  for (std::string& code : codes) code = language_code(code);
  return codes;
}

std::string chosen_language(const runtime::Traits& model, const TranscribeOptions& options) {
  const std::string typed = base::lower_case(tidy_text(options.language));
  const bool multilingual = model.languages.size() > 1;
  if (typed.empty() || typed == "auto") return multilingual ? "" : model.languages.front();
  if (const auto candidates = language_candidates(options.language); !candidates.empty()) {
    for (const std::string& code : candidates) chosen_language(model, {.language = code});
    return multilingual ? std::string(many_languages) : model.languages.front();
  }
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
  base::require(known || code == many_languages,
                fmt::format("{} does not know language '{}'; use a model that does, such as turbo",
                            model.name, code));
  return code;
}

void check_options(const runtime::Traits& model, const TranscribeOptions& options) {
  base::require(
      options.task != Task::translate || model.translates,
      fmt::format("{} cannot translate; use a model that can, such as large-v3, medium or small",
                  model.name));
  const auto needs = [&](bool has, bool asked, const char* what) {
    base::require(
        has || !asked,
        fmt::format("{} takes no {}; leave that out, or use a Whisper model", model.name, what));
  };
  const SearchOptions &search = options.search, usual;
  const bool prompted = model.context_tokens > 0;
  needs(prompted, !tidy_text(options.prompt).empty(), "prompt");
  needs(prompted || model.boosts, !tidy_text(options.hotwords).empty(), "hotwords");
  needs(model.samples, options.sequential, "sequential mode");
  needs(model.samples, !search.temperatures.empty() && search.temperatures[0] > 0,
        "temperature above 0");
  needs(model.samples, search.patience != usual.patience || search.length_penalty,
        "patience or length penalty");
  needs(model.samples,
        search.compression_ratio_threshold != usual.compression_ratio_threshold ||
            search.logprob_threshold != usual.logprob_threshold ||
            search.no_speech_threshold != usual.no_speech_threshold,
        "threshold for retries or silence");
  const std::vector<int>& suppressed = options.search.suppress_tokens;
  base::require(model.suppresses || suppressed == SearchOptions().suppress_tokens,
                fmt::format("{} cannot suppress tokens; use a Whisper model", model.name));
  base::require(std::ranges::all_of(suppressed, [&](int id) { return id < model.vocabulary; }),
                fmt::format("the tokens of {} have ids below {}, so no other can be suppressed",
                            model.name, model.vocabulary));
  chosen_language(model, options);
  options::check(options);
}

bool suits(const runtime::Traits& model, const TranscribeOptions& options) {
  try {
    check_options(model, options);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace harken::pipeline
