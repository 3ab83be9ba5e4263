// Other tools' flags in Harken's own commands, where they must not be read as something else: -osrt
// as the folder "srt", -mc as the model "c", or -d 5000 as part of a device's name.
#pragma once

#include <functional>
#include <string>

namespace harken::cli {

// For a word that is none of the command's flags. Throws a usage error that gives our spelling, if
// it is a flag of whisper.cpp, Const-me/Whisper, openai-whisper, or a faster-whisper command. It
// advises no flag that the command lacks.
void refuse_foreign_flag(const std::string& word,
                         const std::function<bool(const std::string&)>& has_flag);

// For the value of -d, which whisper.cpp takes for milliseconds, and as --device for a GPU's
// number. A number passes only if it is in a GPU's name, as 4090 may be.
void refuse_foreign_device(const std::string& typed);

}  // namespace harken::cli
