#include "server/whisper_cpp/json_file.h"

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "base/subtitle_text.h"

namespace harken::whisper_cpp {
namespace {

using Json = nlohmann::ordered_json;

constexpr int audio_positions = 1500;
constexpr int text_positions = 448;

// One member a line, as scripts that grep it expect. Its further lines begin with `margin`.
std::string laid_out(const Json& value, std::string_view margin) {
  std::string text;
  for (const char c : value.dump(1, '\t', false, Json::error_handler_t::replace)) {
    text += c;
    if (c == '\n') text += margin;
  }
  return text;
}

void add_times(Json& object, int64_t start, int64_t end) {
  object["timestamps"] = {{"from", base::clock_time(start, ',')},
                          {"to", base::clock_time(end, ',')}};
  object["offsets"] = {{"from", start}, {"to", end}};
}

template <class Key, class Value>
Value looked_up(const std::map<Key, Value>& table, const Key& key, const Value& otherwise) {
  const auto found = table.find(key);
  return found != table.end() ? found->second : otherwise;
}

Json model_json(const EngineInfo& engine) {
  const ModelShape& shape = engine.shape;
  const auto side = [&](int positions, int layers) {
    return Json{{"ctx", layers > 0 ? positions : 0},
                {"state", shape.width},
                {"head", shape.heads},
                {"layer", layers}};
  };
  const std::map<int, std::string> sizes{
      {4, "tiny"}, {6, "base"}, {12, "small"}, {24, "medium"}, {32, "large"}};
  // ggml's numbers for the nearest of its types.
  const std::map<std::string, int> types{
      {"f32", 0}, {"f16", 1}, {"int4", 2}, {"int8", 7}, {"int8+f16", 7}};
  return {{"type", looked_up(sizes, shape.encoder_layers, std::string("unknown"))},
          {"multilingual", engine.multilingual},
          {"vocab", shape.vocabulary},
          {"audio", side(audio_positions, shape.encoder_layers)},
          {"text", side(text_positions, shape.decoder_layers)},
          {"mels", shape.mel_bins},
          {"ftype", looked_up(types, engine.weights, -1)}};
}

}  // namespace

void JsonFile::add(const Passage& passage) {
  Json entry;
  add_times(entry, passage.start, passage.end);
  entry["text"] = passage.text;
  if (form_.tokens) {
    Json& tokens = entry["tokens"] = Json::array();
    for (const Piece& piece : passage.pieces) {
      Json& token = tokens.emplace_back(Json{{"text", piece.text}});
      add_times(token, piece.start, piece.end);
      token["id"] = piece.ids.front();
      token["p"] = std::round(piece.probability * 1e6) / 1e6;
      token["t_dtw"] = form_.dtw ? piece.end / 10 : -1;  // In hundredths of a second.
    }
  }
  if (!passage.speaker.empty()) entry["speaker"] = passage.speaker;
  entries_ += (entries_.empty() ? "\n\t\t" : ",\n\t\t") + laid_out(entry, "\t\t");
}

std::string JsonFile::finish(const EngineInfo& engine, const Settings& settings,
                             const Transcript& summary) const {
  const TranscribeOptions& options = settings.options;
  const std::string asked = options.language.empty() ? "auto" : options.language;
  const Json head{{"systeminfo", "Harken on " + engine.device},
                  {"model", model_json(engine)},
                  {"params",
                   {{"model", form_.model.empty() ? engine.model : form_.model},
                    {"language", asked},
                    {"translate", options.task == Task::translate}}},
                  {"result", {{"language", summary.language.empty() ? asked : summary.language}}}};
  std::string text = laid_out(head, "");
  text.erase(text.rfind('\n'));
  return text + ",\n\t\"transcription\": [" + entries_ + "\n\t]\n}\n";
}

}  // namespace harken::whisper_cpp
