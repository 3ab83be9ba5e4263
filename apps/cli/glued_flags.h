// whisper.cpp has long options with one dash, which would be read here as a letter and its value:
// -osrt as the folder "srt", and -mc as the model "c".
#pragma once

#include <string>

namespace harken::cli {

// Throws a usage error, with our spelling, for one of those and for anything else glued to -o.
void refuse_glued_flag(const std::string& word);

}  // namespace harken::cli
