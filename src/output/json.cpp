// The JSON transcript, written and read.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "harken/error.h"
#include "harken/json_limits.h"
#include "output/writers.h"

namespace harken {
namespace {

using nlohmann::json;

constexpr int format_version = 1;
constexpr double max_seconds = 1e9;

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
        "\"warnings\": {}}}\n",
        started_ ? "\n " : opening(), json_string(text_),
        summary.language.empty() ? "null" : json_string(summary.language),
        number(summary.language_probability), seconds(summary.duration),
        array(summary.warnings, json_string));
  }

 private:
  static std::string opening() {
    return fmt::format(R"({{"format_version": {}, "segments": [)", format_version);
  }

  bool started_ = false;
  std::string text_;
};

[[noreturn]] void refuse(const std::string& message) { throw Error(ErrorCode::bad_input, message); }

// An object's members, with messages that say where it is. Null counts as absent.
class Fields {
 public:
  Fields(const json& object, std::string place) : object_(object), place_(std::move(place)) {
    if (!object.is_object()) refuse(fmt::format("{} must be a JSON object", place_));
  }

  [[nodiscard]] bool has(const char* key) const {
    return object_.contains(key) && !object_[key].is_null();
  }

  [[nodiscard]] double number(const char* key) const {
    return has(key) ? get(key, &json::is_number, "a number").get<double>() : 0;
  }

  [[nodiscard]] int integer(const char* key) const { return to_integer(number(key)); }

  [[nodiscard]] std::string text(const char* key) const {
    return get(key, &json::is_string, "text in quotes").get<std::string>();
  }

  [[nodiscard]] std::string optional_text(const char* key) const {
    return has(key) ? text(key) : std::string();
  }

  [[nodiscard]] const json& list(const char* key) const {
    static const json none = json::array();
    return has(key) ? get(key, &json::is_array, "a list") : none;
  }

  [[nodiscard]] double time(const char* key) const {
    const double value = get(key, &json::is_number, "a number of seconds").get<double>();
    if (value < 0 || value > max_seconds) {
      refuse(fmt::format("{}: \"{}\" is {}, which is not a time in seconds", place_, key, value));
    }
    return value;
  }

  template <typename Timed>
  void read_times(Timed& into) const {
    into.start = time("start");
    into.end = time("end");
    if (into.end < into.start) {
      refuse(fmt::format("{} ends at {}, before its start at {}", place_, into.end, into.start));
    }
  }

  static int to_integer(double value) { return static_cast<int>(std::clamp(value, -2e9, 2e9)); }

 private:
  const json& get(const char* key, bool (json::*is)() const noexcept, const char* kind) const {
    if (!has(key)) refuse(fmt::format("{} has no \"{}\"", place_, key));
    if (!(object_[key].*is)()) refuse(fmt::format("{}: \"{}\" must be {}", place_, key, kind));
    return object_[key];
  }

  const json& object_;
  std::string place_;
};

Segment read_segment(const json& object, const std::string& place) {
  const Fields fields(object, place);
  Segment segment{.id = fields.integer("id"),
                  .seek = fields.integer("seek"),
                  .text = fields.text("text"),
                  .temperature = fields.number("temperature"),
                  .avg_logprob = fields.number("avg_logprob"),
                  .compression_ratio = fields.number("compression_ratio"),
                  .no_speech_prob = fields.number("no_speech_prob"),
                  .language = fields.optional_text("language"),
                  .speaker = fields.optional_text("speaker")};
  fields.read_times(segment);
  for (const json& token : fields.list("tokens")) {
    if (!token.is_number()) refuse(fmt::format("{}: \"tokens\" must hold numbers", place));
    segment.tokens.push_back(Fields::to_integer(token.get<double>()));
  }
  for (size_t count = 0; const json& item : fields.list("words")) {
    const Fields word(item, fmt::format("word {} of {}", ++count, place));
    if (!word.has("start") && !word.has("end")) continue;  // Its time is interpolated.
    segment.words.push_back({.word = word.text("word"), .probability = word.number("probability")});
    word.read_times(segment.words.back());
  }
  return segment;
}

json parse(std::string_view text) {
  check_json_limits(text, max_transcript_values);
  try {
    return json::parse(text);
  } catch (const json::exception& error) {
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    refuse(fmt::format("not valid JSON: {}", cause.substr(0, cause.find("; last read"))));
  }
}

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
  if (!segment.words.empty()) text += R"(, "words": )" + array(segment.words, word_json);
  return text + '}';
}

Segment parse_segment(std::string_view text) { return read_segment(parse(text), "the segment"); }

Transcript parse_transcript(std::string_view text) {
  const json document = parse(text);
  const Fields fields(document, "the transcript");
  if (fields.number("format_version") > format_version) {
    refuse("written by a newer release of Harken; upgrade to read it");
  }
  if (!fields.has("segments")) refuse("the transcript has no \"segments\"; make one with -f json");

  Transcript transcript{.language = fields.optional_text("language"),
                        .language_probability = fields.number("language_probability"),
                        .duration = fields.has("duration") ? fields.time("duration") : 0};
  for (const json& item : fields.list("segments")) {
    transcript.segments.push_back(
        read_segment(item, fmt::format("segment {}", transcript.segments.size() + 1)));
    transcript.duration = std::max(transcript.duration, transcript.segments.back().end);
  }
  std::ranges::stable_sort(transcript.segments, {}, &Segment::start);
  for (const json& warning : fields.list("warnings")) {
    if (warning.is_string()) transcript.warnings.push_back(warning.get<std::string>());
  }
  return transcript;
}

}  // namespace harken
