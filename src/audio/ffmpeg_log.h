#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace harken {

// What ffmpeg says on standard error at `-loglevel level+info`, as far as it matters to us.
class FfmpegLog {
 public:
  void add(std::string_view text);

  std::optional<double> duration;
  std::vector<std::string> tracks;  // Each audio track's language, title and codec.
  bool opened = false;              // It recognised the input.
  bool refused_format = false;      // It recognised a format that we do not allow.
  std::string first_error;

 private:
  void add_line(std::string_view line);
  void add_input_line(std::string_view line);

  std::string partial_line_;
  bool describing_input_ = false;
  bool describing_track_ = false;
};

}  // namespace harken
