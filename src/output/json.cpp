// Writes the JSON transcript.
#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "output/writers.h"

namespace harken {
namespace {

using nlohmann::json;

// The shortest text that reads back as `value` rounded to a multiple of 1 / `scale`.
std::string number(double value, double scale = 1e6) {
  std::string text =
      fmt::format("{}", std::isfinite(value) ? std::round(value * scale) / scale : 0);
  return text.find_first_of(".e") == text.npos ? text + ".0" : text;
}

std::string seconds(double value) { return number(value, 1e3); }

template <typename Item, typename Spell>
std::string array(const std::vector<Item>& items, Spell spell) {
  std::string text = "[";
  for (const Item& item : items) text += (text.size() > 1 ? ", " : "") + spell(item);
  return text + ']';
}

std::string word_json(const Word& word) {
  return fmt::format(R"({{"word": {}, "start": {}, "end": {}, "probability": {}}})",
                     json_string(word.word), seconds(word.start), seconds(word.end),
                     number(word.probability));
}

std::string turn_json(const SpeakerTurn& turn) {
  return fmt::format(R"({{"start": {}, "end": {}, "speaker": {}}})", seconds(turn.start),
                     seconds(turn.end), json_string(turn.speaker));
}

// Segments come first, one a line, so that they can be written as they finish.
class JsonWriter final : public Writer {
 public:
  std::string add(const Segment& segment) override {
    text_ += segment.text;
    return (std::exchange(started_, true) ? "," : opening()) + "\n  " + segment_json(segment);
  }

  std::string finish(const Transcript& summary) override {
    return fmt::format(
        "{}],\n \"text\": {},\n \"language\": {}, \"language_probability\": {}, \"duration\": {}, "
        "{}\"warnings\": {}{}}}\n",
        started_ ? "\n " : opening(), json_string(text_),
        summary.language.empty() ? "null" : json_string(summary.language),
        number(summary.language_probability), seconds(summary.duration),
        summary.model.empty() ? "" : R"("model": )" + json_string(summary.model) + ", ",
        array(summary.warnings, json_string),
        summary.turns.empty() ? "" : ",\n \"turns\": " + array(summary.turns, turn_json));
  }

 private:
  static std::string opening() {
    return fmt::format(R"({{"format_version": {}, "segments": [)", output::json_version);
  }

  bool started_ = false;
  std::string text_;
};

}  // namespace

std::unique_ptr<Writer> output::json_writer() { return std::make_unique<JsonWriter>(); }

std::string json_string(std::string_view text) {
  return json(text).dump(-1, ' ', false, json::error_handler_t::replace);
}

std::string segment_json(const Segment& segment) {
  std::string text = fmt::format(R"({{"id": {}, "seek": {}, "start": {}, "end": {}, )", segment.id,
                                 segment.seek, seconds(segment.start), seconds(segment.end));
  if (!segment.speaker.empty()) text += R"("speaker": )" + json_string(segment.speaker) + ", ";
  if (!segment.language.empty()) text += R"("language": )" + json_string(segment.language) + ", ";
  text += fmt::format(R"("text": {}, "tokens": {}, "temperature": {}, "avg_logprob": {}, )"
                      R"("compression_ratio": {}, "no_speech_prob": {})",
                      json_string(segment.text),
                      array(segment.tokens, [](int token) { return std::to_string(token); }),
                      number(segment.temperature), number(segment.avg_logprob),
                      number(segment.compression_ratio), number(segment.no_speech_prob));
  if (!segment.markup.empty()) text += R"(, "markup": )" + json_string(segment.markup);
  if (!segment.placement.empty()) text += R"(, "placement": )" + json_string(segment.placement);
  if (segment.unspoken) text += R"(, "unspoken": true)";
  if (!segment.words.empty()) text += R"(, "words": )" + array(segment.words, word_json);
  return text + '}';
}

}  // namespace harken
