#include "server/realtime_settings.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "server/set_option.h"

namespace harken::server {
namespace {

struct FormatNames {
  const char* type;
  const char* flat;
  int rate;
};

// In the order of Encoding.
constexpr std::array<FormatNames, 3> formats{{{"audio/pcm", "pcm16", 24000},
                                              {"audio/pcmu", "g711_ulaw", 8000},
                                              {"audio/pcma", "g711_alaw", 8000}}};

void read_format(const Json& format, RealtimeSettings& settings) {
  if (format.is_null()) return;
  const auto name = format.is_string() ? format.get<std::string>()
                                       : member<std::string>(format, "type", formats[0].type);
  const auto found = std::ranges::find_if(
      formats, [&](const auto& f) { return name == f.type || name == f.flat; });
  if (found == formats.end()) {
    throw HttpError(400, "the audio format must be audio/pcm, audio/pcmu or audio/pcma", "format");
  }
  const double rate = member<double>(format, "rate", found->rate);
  if (rate < 8000 || rate > 192000) {
    throw HttpError(400, "the rate must be from 8000 to 192000", "rate");
  }
  settings.encoding = static_cast<Encoding>(found - formats.begin());
  settings.live.input_rate = static_cast<int>(rate);
}

// A member as it would be typed: a list is its items, with commas.
std::string as_typed(const Json& object, const options::Option& option) {
  const std::string name(option.name);
  const bool is_text = std::holds_alternative<std::string*>(option.field);
  if (object[name].is_array()) {
    std::string items;
    for (const Json& item : object[name]) {
      items +=
          (items.empty() ? "" : ", ") + (item.is_string() ? item.get<std::string>() : dump(item));
    }
    return name == "hotwords" ? items : clipped(items);
  }
  if (is_text || object[name].is_string()) {
    std::string text = member<std::string>(object, name.c_str(), "");
    if (is_text && option.form == options::Form::plain) return text;
    return clipped(text);
  }
  return clipped(dump(object[name]));
}

void read_transcription(const Json& transcription, RealtimeSettings& settings) {
  LiveOptions& live = settings.live;
  settings.model = clipped(member(transcription, "model", settings.model));
  set_languages(find(options::table(live), "language"),
                member<std::vector<std::string>>(transcription, "languages", {}));
  for (const options::Option& option : options::table(live)) {
    const std::string name(option.name);
    if (option.for_programs || !transcription.contains(name) || transcription[name].is_null()) {
      continue;
    }
    set_option(option, as_typed(transcription, option), name);
  }
  const auto keywords = member<std::vector<std::string>>(transcription, "keywords", {});
  if (!keywords.empty()) live.hotwords.clear();
  add_hotwords(live.hotwords, keywords);
}

void read_turn_detection(const Json& detection, RealtimeSettings& settings) {
  settings.detect_turns = !detection.is_null();
  if (member<std::string>(detection, "type", "server_vad") != "server_vad") {
    throw HttpError(400, "turn detection must be server_vad or null", "turn_detection");
  }
  LiveOptions& live = settings.live;
  live.vad_threshold = member(detection, "threshold", live.vad_threshold);
  live.pause = member(detection, "silence_duration_ms", live.pause * 1000) / 1000;
}

}  // namespace

Warnings RealtimeSettings::update(const Json& session) {
  const Json input = member(member(session, "audio", Json()), "input", Json());
  read_format(member(input, "format", member(session, "input_audio_format", Json())), *this);
  read_transcription(
      member(input, "transcription", member(session, "input_audio_transcription", Json())), *this);
  for (const Json* holder : {&session, &input}) {
    if (holder->contains("turn_detection"))
      read_turn_detection(holder->at("turn_detection"), *this);
  }
  if (session.contains("include")) {
    const auto extras = member<std::vector<std::string>>(session, "include", {});
    live.previews = std::ranges::find(extras, "harken.previews") != extras.end();
  }
  Warnings warnings;
  trim_context(live.prompt, live.hotwords, warnings);
  return warnings;
}

Json RealtimeSettings::describe(const std::string& id, bool flat) const {
  const FormatNames& format = formats[static_cast<size_t>(encoding)];
  const Json transcription{{"model", model}, {"language", live.language}, {"prompt", live.prompt}};
  Json detection;
  if (detect_turns) {
    detection = {{"type", "server_vad"},
                 {"threshold", live.vad_threshold},
                 {"silence_duration_ms", std::lround(live.pause * 1000)}};
  }
  Json session{{"id", id}, {"object", "realtime.transcription_session"}};
  if (flat) {
    session["input_audio_format"] = format.flat;
    session["input_audio_transcription"] = transcription;
    session["turn_detection"] = detection;
  } else {
    session["type"] = "transcription";
    session["audio"]["input"] = {{"format", {{"type", format.type}, {"rate", live.input_rate}}},
                                 {"transcription", transcription},
                                 {"turn_detection", detection}};
  }
  return session;
}

}  // namespace harken::server
