// The command line of whisper.cpp's whisper-cli, and of Const-me/Whisper's main.exe.
#pragma once

#include <string>
#include <vector>

#include "commands.h"
#include "server/whisper_cpp/parameters.h"

namespace harken::cli {

struct WhisperCli {
  whisper_cpp::Settings settings;
  EngineOptions engine;
  std::vector<std::string> inputs;
  std::vector<std::string> output_names;  // For the first inputs, without extensions.
  bool txt = false, vtt = false, srt = false, csv = false, json = false, lrc = false;
  bool full_json = false, scores = false, karaoke = false, dtw = false;
  bool colours = false, confidence = false, progress = false;
  bool gpu = true;
  int gpu_number = 0;
  bool fallback = true;
  bool overwrite = false;
  bool const_me = false;  // Files are named and laid out as that program's are.
};

// Every flag. The rows point into `command`.
whisper_cpp::Parameters whisper_cli_flags(WhisperCli& command);

// Warns of flags that it ignores. Throws HelpShown after one that only prints something.
WhisperCli parse_whisper_cli(Arguments arguments);

}  // namespace harken::cli
