// The files and replies of whisper.cpp, and those of Const-me/Whisper. Each is an opening, then
// text for each passage. Their JSON is in json_file.h.
#pragma once

#include <string>

#include "server/whisper_cpp/passages.h"

namespace harken::whisper_cpp {

enum class Layout {
  txt,
  vtt,
  srt,
  csv,
  lrc,
  scores,
  karaoke,  // The events for karaoke_script.
  reply,    // The server's text, whose lines keep their leading spaces.
  // With a byte-order mark, Windows' line ends, and no speakers or leading spaces.
  const_me_txt,
  const_me_vtt,
  const_me_srt,
};

std::string opening(Layout layout, const Settings& settings);
// `index` counts passages from 0.
std::string entry(Layout layout, const Settings& settings, const Passage& passage, size_t index);

// What the commands print before a passage's text: its times, if they are shown, and its speaker.
std::string printed_label(const Settings& settings, const Passage& passage);

}  // namespace harken::whisper_cpp
