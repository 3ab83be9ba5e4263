#include "options.h"

#include <fmt/core.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

namespace harken::python {
namespace {

class Keywords {
 public:
  explicit Keywords(const nb::dict& given) : given_(given) {}

  // None keeps the default, except where the option itself can be absent.
  template <class Value>
  void take(const char* name, Value& into) {
    known_.emplace_back(name);
    if (!given_.contains(name)) return;
    const nb::object value = given_[name];
    if (nb::try_cast(value, into) || value.is_none()) return;
    const std::string message = fmt::format("{} cannot be {:.80}", name, nb::repr(value).c_str());
    throw nb::type_error(message.c_str());
  }

  void take(const char* name, bool& into) {
    std::optional<int> number;
    if (given_.contains(name) && nb::try_cast(given_[name], into)) {
      known_.emplace_back(name);
    } else {
      take(name, number);
    }
    if (number) into = *number != 0;
  }

  // `names` are in the order of the enumeration.
  template <class Choice>
  void choose(const char* name, Choice& into, std::initializer_list<std::string_view> names) {
    std::optional<std::string> word;
    take(name, word);
    if (!word) return;
    const auto* found = std::ranges::find(names, *word);
    if (found == names.end()) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("{} is one of {}, not '{:.80}'", name, listed(names), *word));
    }
    into = static_cast<Choice>(found - names.begin());
  }

  void refuse_others() const {
    for (const auto [key, value] : given_) {
      const auto name = nb::cast<std::string>(key);
      if (std::ranges::count(known_, name) > 0) continue;
      const std::string message =
          fmt::format("there is no option '{}'; there are {}", name, listed(known_));
      throw nb::type_error(message.c_str());
    }
  }

 private:
  static std::string listed(std::span<const std::string_view> names) {
    std::string text;
    for (const std::string_view name : names) text.append(text.empty() ? "" : ", ").append(name);
    return text;
  }

  const nb::dict& given_;
  std::vector<std::string_view> known_;
};

void take_task(Keywords& keywords, Task& task) {
  keywords.choose("task", task, {"transcribe", "translate"});
}

template <class Options>
void take_shared(Keywords& keywords, Options& options) {
  keywords.take("language", options.language);
  take_task(keywords, options.task);
  keywords.take("prompt", options.prompt);
  keywords.take("hotwords", options.hotwords);
  keywords.take("vad_threshold", options.vad_threshold);

  SearchOptions& search = options.search;
  keywords.take("beam_size", search.beam_size);
  keywords.take("patience", search.patience);
  keywords.take("best_of", search.best_of);
  keywords.take("length_penalty", search.length_penalty);
  keywords.take("temperature", search.temperatures);
  keywords.take("compression_ratio_threshold", search.compression_ratio_threshold);
  keywords.take("logprob_threshold", search.logprob_threshold);
  keywords.take("no_speech_threshold", search.no_speech_threshold);
  keywords.take("seed", search.seed);
}

}  // namespace

EngineOptions engine_options(const nb::dict& given) {
  EngineOptions options;
  Keywords keywords(given);
  keywords.take("model", options.model);
  keywords.take("device", options.device);
  keywords.choose("weights", options.weights, {"auto", "f32", "f16", "int8", "int4"});
  take_task(keywords, options.task);
  keywords.take("threads", options.threads);
  keywords.take("batch", options.batch);
  keywords.take("beam_size", options.beam_size);
  keywords.take("max_memory", options.max_memory);
  keywords.refuse_others();
  return options;
}

TranscribeOptions transcribe_options(const nb::dict& given) {
  TranscribeOptions options;
  Keywords keywords(given);
  take_shared(keywords, options);
  keywords.take("timestamps", options.search.timestamps);
  keywords.take("word_timestamps", options.word_timestamps);
  keywords.take("vad", options.vad);
  keywords.take("sequential", options.sequential);
  keywords.take("condition_on_previous_text", options.condition_on_previous_text);
  keywords.take("start", options.start);
  keywords.take("end", options.end);
  keywords.take("track", options.track);
  keywords.take("channel", options.channel);
  keywords.take("speakers_by_channel", options.speakers_by_channel);
  keywords.take("urgent", options.urgent);
  keywords.refuse_others();
  return options;
}

LiveOptions live_options(const nb::dict& given) {
  LiveOptions options;
  Keywords keywords(given);
  take_shared(keywords, options);
  keywords.take("pause", options.pause);
  keywords.take("previews", options.previews);
  keywords.take("sample_rate", options.input_rate);
  keywords.refuse_others();
  return options;
}

}  // namespace harken::python
