// Reads the JSON transcript from the parser's events. No tree of the document is built, since that
// takes many times the memory of its segments.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/json_limits.h"
#include "base/text_file.h"
#include "harken/error.h"
#include "output/readers.h"
#include "output/writers.h"

namespace harken {
namespace {

using nlohmann::json;

constexpr double max_seconds = 1e9;

constexpr auto known_keys = std::to_array<std::string_view>({"start",
                                                             "end",
                                                             "word",
                                                             "probability",
                                                             "text",
                                                             "id",
                                                             "seek",
                                                             "tokens",
                                                             "temperature",
                                                             "avg_logprob",
                                                             "compression_ratio",
                                                             "no_speech_prob",
                                                             "words",
                                                             "speaker",
                                                             "language",
                                                             "markup",
                                                             "placement",
                                                             "unspoken",
                                                             "format_version",
                                                             "segments",
                                                             "language_probability",
                                                             "duration",
                                                             "model",
                                                             "warnings"});

size_t index_of(std::string_view key) {
  return std::ranges::find(known_keys, key) - known_keys.begin();
}

[[noreturn]] void refuse(const std::string& message) { throw Error(ErrorCode::bad_input, message); }

int to_integer(double value) { return static_cast<int>(std::clamp(value, -2e9, 2e9)); }

// An object's known members, with messages that say where it is. Null counts as absent, and a list
// or an object is held as an empty one.
class Fields {
 public:
  explicit Fields(std::string place = {}) : place_(std::move(place)) {}

  [[nodiscard]] const std::string& place() const { return place_; }

  void set(std::string_view key, json value) {
    if (const size_t index = index_of(key); index < values_.size()) {
      values_[index] = std::move(value);
    }
  }

  [[nodiscard]] bool has(const char* key) const { return !values_[index_of(key)].is_null(); }

  double number(const char* key) {
    return has(key) ? get(key, &json::is_number, "a number").get<double>() : 0;
  }

  bool flag(const char* key) {
    return has(key) && get(key, &json::is_boolean, "true or false").get<bool>();
  }

  std::string take_text(const char* key) {
    return std::move(get(key, &json::is_string, "text in quotes").get_ref<std::string&>());
  }

  std::string take_optional_text(const char* key) {
    return has(key) ? take_text(key) : std::string();
  }

  void check_list(const char* key) {
    if (has(key)) get(key, &json::is_array, "a list");
  }

  double time(const char* key) {
    const double value = get(key, &json::is_number, "a number of seconds").get<double>();
    if (value < 0 || value > max_seconds) {
      refuse(fmt::format("{}: \"{}\" is {}, which is not a time in seconds", place_, key, value));
    }
    return value;
  }

  template <typename Timed>
  void read_times(Timed& into) {
    into.start = time("start");
    into.end = time("end");
    if (into.end < into.start) {
      refuse(fmt::format("{} ends at {}, before its start at {}", place_, into.end, into.start));
    }
  }

 private:
  json& get(const char* key, bool (json::*is)() const noexcept, const char* kind) {
    if (!has(key)) refuse(fmt::format("{} has no \"{}\"", place_, key));
    json& value = values_[index_of(key)];
    if (!(value.*is)()) refuse(fmt::format("{}: \"{}\" must be {}", place_, key, kind));
    return value;
  }

  std::array<json, known_keys.size()> values_;
  std::string place_;
};

// What the parser is inside of.
enum class Part {
  transcript,
  segments,
  segment,
  words,
  word,
  tokens,
  warnings,
  turns,
  turn,
  unknown
};

class Reader {
 public:
  // The whole text is one transcript or one segment.
  static Transcript read(std::string_view text, Part whole) {
    base::check_json_limits(text, base::max_transcript_values);
    Reader reader(whole);
    json::sax_parse(text, &reader);
    return std::move(reader.transcript_);
  }

  bool null() { return take(nullptr); }
  bool boolean(bool value) { return take(value); }
  bool number_integer(int64_t value) { return take(value); }
  bool number_unsigned(uint64_t value) { return take(value); }
  bool number_float(double value, const std::string& /*text*/) { return take(value); }
  bool string(std::string& text) { return take(std::move(text)); }
  static bool binary(json::binary_t& /*bytes*/) { return false; }
  bool start_object(size_t /*size*/) { return take(json::object()); }
  bool start_array(size_t /*size*/) { return take(json::array()); }
  bool end_array() { return leave(); }
  bool end_object() { return leave(); }

  bool key(std::string& text) {
    key_ = text;
    return true;
  }

  static bool parse_error(size_t /*at*/, const std::string& /*token*/,
                          const json::exception& error) {
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    refuse(fmt::format("not valid JSON: {:.300}", cause.substr(0, cause.find("; last read"))));
  }

 private:
  explicit Reader(Part whole) : whole_(whole) {}

  // Takes a value, or the start of a list or an object.
  bool take(json value) {
    const bool opens = value.is_structured();
    const Part part = parts_.empty() ? begin(whole_, value) : take_in(parts_.back(), value);
    if (opens) parts_.push_back(part);
    return true;
  }

  // Returns the part that `value` opens.
  Part take_in(Part part, json& value) {
    const bool list = value.is_array();
    switch (part) {
      case Part::transcript:
        transcript_fields_.set(key_, std::move(value));
        // What follows may have another shape.
        if (key_ == "format_version" &&
            transcript_fields_.number("format_version") > output::json_version) {
          refuse("written by a newer release of Harken; upgrade to read it");
        }
        if (list && key_ == "segments") return Part::segments;
        if (list && key_ == "turns") return Part::turns;
        return list && key_ == "warnings" ? Part::warnings : Part::unknown;
      case Part::segment:
        segment_fields_.set(key_, std::move(value));
        if (list && key_ == "words") return Part::words;
        return list && key_ == "tokens" ? Part::tokens : Part::unknown;
      case Part::turn:
        turn_fields_.set(key_, std::move(value));
        break;
      case Part::turns:
        return begin(Part::turn, value);
      case Part::word:
        word_fields_.set(key_, std::move(value));
        break;
      case Part::segments:
        return begin(Part::segment, value);
      case Part::words:
        return begin(Part::word, value);
      case Part::tokens:
        if (!value.is_number()) {
          refuse(fmt::format("{}: \"tokens\" must hold numbers", segment_fields_.place()));
        }
        transcript_.segments.back().tokens.push_back(to_integer(value.get<double>()));
        break;
      case Part::warnings:
        if (value.is_string()) transcript_.warnings.push_back(value.get<std::string>());
        break;
      case Part::unknown:
        break;
    }
    return Part::unknown;
  }

  Part begin(Part part, const json& value) {
    const auto fields_for = [&](std::string place) {
      if (!value.is_object()) refuse(fmt::format("{} must be a JSON object", place));
      return Fields(std::move(place));
    };
    if (part == Part::transcript) {
      transcript_fields_ = fields_for("the transcript");
    } else if (part == Part::turn) {
      turn_fields_ = fields_for(fmt::format("turn {}", transcript_.turns.size() + 1));
    } else if (part == Part::word) {
      word_fields_ = fields_for(fmt::format("word {} of {}", ++words_, segment_fields_.place()));
    } else {
      transcript_.segments.emplace_back();
      words_ = 0;
      segment_fields_ = fields_for(
          whole_ == part ? "the segment" : fmt::format("segment {}", transcript_.segments.size()));
    }
    return part;
  }

  bool leave() {
    if (parts_.back() == Part::word) end_word(word_fields_);
    if (parts_.back() == Part::turn) end_turn(turn_fields_);
    if (parts_.back() == Part::segment) end_segment(segment_fields_);
    if (parts_.back() == Part::transcript) end_transcript(transcript_fields_);
    parts_.pop_back();
    return true;
  }

  void end_word(Fields& fields) {
    if (!fields.has("start") && !fields.has("end")) return;  // Its time is interpolated.
    Word word{.word = fields.take_text("word"), .probability = fields.number("probability")};
    fields.read_times(word);
    transcript_.segments.back().words.push_back(std::move(word));
  }

  void end_turn(Fields& fields) {
    fields.read_times(transcript_.turns.emplace_back());
    transcript_.turns.back().speaker = fields.take_optional_text("speaker");
  }

  void end_segment(Fields& fields) {
    Segment& segment = transcript_.segments.back();
    segment.id = to_integer(fields.number("id"));
    segment.seek = to_integer(fields.number("seek"));
    segment.text = fields.take_text("text");
    segment.temperature = fields.number("temperature");
    segment.avg_logprob = fields.number("avg_logprob");
    segment.compression_ratio = fields.number("compression_ratio");
    segment.no_speech_prob = fields.number("no_speech_prob");
    segment.language = fields.take_optional_text("language");
    segment.speaker = fields.take_optional_text("speaker");
    segment.markup = fields.take_optional_text("markup");
    segment.placement = fields.take_optional_text("placement");
    segment.unspoken = fields.flag("unspoken");
    fields.read_times(segment);
    fields.check_list("tokens");
    fields.check_list("words");
    transcript_.duration = std::max(transcript_.duration, segment.end);
  }

  void end_transcript(Fields& fields) {
    if (!fields.has("segments")) {
      refuse("the transcript has no \"segments\"; make one with -f json");
    }
    fields.check_list("segments");
    fields.check_list("warnings");
    transcript_.language = fields.take_optional_text("language");
    transcript_.model = fields.take_optional_text("model");
    transcript_.language_probability = fields.number("language_probability");
    if (fields.has("duration")) {
      transcript_.duration = std::max(transcript_.duration, fields.time("duration"));
    }
  }

  Part whole_;
  std::vector<Part> parts_;
  std::string key_;
  Fields transcript_fields_;
  Fields segment_fields_;
  Fields word_fields_;
  Fields turn_fields_;
  size_t words_ = 0;  // Of this segment, timed or not.
  Transcript transcript_;
};

}  // namespace

Segment parse_segment(std::string_view text) {
  return std::move(Reader::read(base::decode_text(text), Part::segment).segments.front());
}

Transcript output::read_json(std::string_view text) { return Reader::read(text, Part::transcript); }

}  // namespace harken
