// The script of -owts. Like whisper.cpp's, it runs ffmpeg to make RECORDING.mp4, in which each
// token lights up as it is spoken. The text is subtitle data in a quoted here-document, so neither
// the shell nor ffmpeg's filter parser ever reads it.
#pragma once

#include <string>

#include "server/whisper_cpp/passages.h"

namespace harken::whisper_cpp {

// One line of ASS subtitles.
std::string karaoke_event(const Passage& passage);
std::string karaoke_script(const std::string& recording, const std::string& events);

}  // namespace harken::whisper_cpp
