// The parameters that whisper.cpp's command and server share, and what Harken makes of each.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "harken/options.h"

namespace harken::whisper_cpp {

struct Parameter {
  // One that only tunes whisper.cpp is ignored with a warning. One that asks for other results
  // than Harken can give is refused.
  enum class Support { honoured, ignored, refused };

  std::string_view name;         // The flag after "--". With underscores it is the server's field.
  std::string_view letters;      // The flag after "-", if there is one.
  std::string_view placeholder;  // Empty for a switch.
  std::string_view help;         // What it does, or why it is not honoured.
  std::string_view ours;         // How Harken's own command says it, if it can.
  // A switch gets "true" or "false". One that asks for what Harken always does has no setter.
  std::function<void(const std::string&)> set;
  Support support = Support::honoured;
  std::string_view usual;  // The value that asks for nothing, and so always passes.
};

using Parameters = std::vector<Parameter>;

// Of a segment, where one must be split and no length is given.
inline constexpr int usual_max_length = 60;

struct Settings {
  TranscribeOptions options;  // Complete only after `finish`.
  double duration = 0;
  double temperature_step = 0.2;
  int max_context = -1;  // In tokens, a prompt's included.
  bool detect_only = false;
  bool timestamps = true;  // Whether they are shown. They are always decoded.
  int first_number = 1;    // Of a SubRip file's cues.
  int max_length = 0;      // Of a segment, in characters; 0 for no limit.
  bool split_on_word = false;

  // Works the other fields into `options`, once all parameters are set.
  void finish(bool needs_tokens, std::vector<std::string>& warnings);
};

// The rows point into `settings`.
Parameters parameters(Settings& settings);

// Gives a parameter its value, or adds a warning, or throws ErrorCode::invalid_argument. The
// messages call it `spelling`.
void apply(const Parameter& parameter, const std::string& spelling, const std::string& typed,
           std::vector<std::string>& warnings);

// Setters for a row.
std::function<void(const std::string&)> into(bool& field, bool when_on = true);
std::function<void(const std::string&)> into(std::string& field);

}  // namespace harken::whisper_cpp
