#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "platform/input_file.h"

namespace harken {

// A helper program, started from a list of UTF-8 arguments and never through a shell. It has no
// input, does not hear the terminal's interrupt, and is killed when this is destroyed.
class Process {
 public:
  // Looks for arguments[0] on the PATH, and on Windows first beside this program. Throws
  // std::system_error when it cannot be started.
  explicit Process(const std::vector<std::string>& arguments);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] const InputFile& output() const { return *output_; }
  [[nodiscard]] const InputFile& errors() const { return *errors_; }
  // Its exit status, or minus the signal that ended it; nothing if it is still running.
  std::optional<int> wait(std::chrono::milliseconds patience);

 private:
  std::optional<InputFile> output_;
  std::optional<InputFile> errors_;
  intptr_t id_ = 0;
  intptr_t group_ = 0;  // Holds it and whatever it starts.
  std::optional<int> status_;
};

// The shortest way to get ffmpeg on this system.
#if defined(_WIN32)
inline constexpr const char* ffmpeg_advice =
    "install ffmpeg with 'winget install Gyan.FFmpeg', put ffmpeg.exe beside harken.exe";
#elif defined(__APPLE__)
inline constexpr const char* ffmpeg_advice = "install ffmpeg with 'brew install ffmpeg'";
#else
inline constexpr const char* ffmpeg_advice = "install ffmpeg";
#endif

}  // namespace harken
