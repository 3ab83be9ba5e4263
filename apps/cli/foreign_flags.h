// Other tools' flags in Harken's own commands, where they must not be read as something else: -osrt
// as the folder "srt", -mc as the model "c", or -d 5000 as part of a device's name.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace harken::cli {

// A word that begins with a dash, without its dashes and its value.
struct Spelling {
  bool is_long;
  std::string name;

  [[nodiscard]] bool is(std::string_view long_name, std::string_view letters) const {
    return name == (is_long ? long_name : letters);
  }
};

// What to do instead, or nothing, from a command for which `harken whisper-cli` cannot stand in.
using OwnAdvice = std::string (*)(const Spelling& typed);

// For the flags of whisper.cpp's server.
std::string advice_for_server(const Spelling& typed);

// For a word that is none of the command's flags. Throws a usage error that gives our spelling, if
// it is a flag of whisper.cpp, Const-me/Whisper, openai-whisper, or a faster-whisper command. It
// advises no flag that the command lacks.
void refuse_foreign_flag(const std::string& word,
                         const std::function<bool(const std::string&)>& has_flag,
                         OwnAdvice own_advice);

// For the value of -d, which whisper.cpp takes for milliseconds, and as --device for a GPU's
// number. A number passes only if it is in a GPU's name, as 4090 may be.
void refuse_foreign_device(const std::string& typed);

}  // namespace harken::cli
