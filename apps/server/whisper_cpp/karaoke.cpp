#include "server/whisper_cpp/karaoke.h"

#include <fmt/core.h>

#include "base/subtitle_text.h"

namespace harken::whisper_cpp {
namespace {

// Without -y, ffmpeg asks before it replaces a video.
constexpr std::string_view script = R"(#!/bin/bash
ffmpeg -i {0} -f lavfi -i color=size=1200x120:rate=25:color=black -map 1:v -map 0:a:0 -shortest \
  -vf subtitles=/dev/fd/3 -pix_fmt yuv420p {0}.mp4 3<<'END'
[Script Info]
ScriptType: v4.00+
PlayResX: 1200
PlayResY: 120

[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, SecondaryColour, Alignment
Style: Default,monospace,30,&H0090EE90,&H00808080,5

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
{1}END
)";

std::string ass_time(int64_t ms) {
  return fmt::format("{}:{:02}:{:02}.{:02}", ms / 3600000, ms / 60000 % 60, ms / 1000 % 60,
                     ms / 10 % 100);
}

std::string ass_text(std::string_view text) {
  std::string escaped;
  for (const char c : base::defuse(text, "\\")) {
    if (c == '{' || c == '}') escaped += '\\';
    escaped += c;
  }
  return escaped;
}

}  // namespace

std::string karaoke_event(const Passage& passage) {
  std::string event = fmt::format("Dialogue: 0,{},{},Default,,0,0,0,,", ass_time(passage.start),
                                  ass_time(passage.end));
  if (!passage.speaker.empty()) event += ass_text("(speaker " + passage.speaker + ")");
  for (size_t i = 0; i < passage.pieces.size(); ++i) {
    const Piece& piece = passage.pieces[i];
    const int64_t next = i + 1 < passage.pieces.size() ? passage.pieces[i + 1].start : piece.end;
    event += fmt::format("{{\\k{}}}{}", (next / 10) - (piece.start / 10), ass_text(piece.text));
  }
  return event + '\n';
}

std::string karaoke_script(const std::string& recording, const std::string& events) {
  std::string quoted = "'file:";  // Or ffmpeg would take a name with a colon for an address.
  for (const char c : recording) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return fmt::format(script, quoted + '\'', events);
}

}  // namespace harken::whisper_cpp
