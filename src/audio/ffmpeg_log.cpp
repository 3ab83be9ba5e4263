#include "audio/ffmpeg_log.h"

#include <algorithm>
#include <cstdio>

namespace harken {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr size_t longest_line = 4096;
constexpr size_t most_tracks = 100;

std::optional<std::string_view> after(std::string_view text, std::string_view marker) {
  const size_t at = text.find(marker);
  if (at == npos) return std::nullopt;
  return text.substr(at + marker.size());
}

std::string_view before_any(std::string_view text, std::string_view letters) {
  return text.substr(0, text.find_first_of(letters));
}

// A file's own words, made short and safe to print. Past ASCII only whole characters are kept.
std::string printable(std::string_view text) {
  constexpr size_t longest = 120;
  std::string clean;
  while (!text.empty() && clean.size() < longest) {
    const auto lead = static_cast<unsigned char>(text[0]);
    const size_t size = lead < 0xc3 || lead > 0xf4 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    const std::string_view rest = text.substr(1, size - 1);
    const bool whole =
        size == 1 ? lead >= ' ' && lead < 0x7f
                  : rest.size() == size - 1 &&
                        std::ranges::all_of(rest, [](char c) { return (c & 0xc0) == 0x80; });
    if (whole) clean += text.substr(0, size);
    text.remove_prefix(whole ? size : 1);
  }
  return clean;
}

// AV_LOG_FORCE_COLOR colours the log even in a pipe.
std::string without_colour(std::string line) {
  for (size_t at = 0; (at = line.find("\x1b[", at)) != npos;) {
    line.erase(at, std::min(line.find('m', at), line.size()) + 1 - at);
  }
  return line;
}

}  // namespace

void FfmpegLog::add(std::string_view text) {
  for (const char letter : text) {
    if (letter == '\r') continue;  // On Windows.
    if (letter == '\n') {
      add_line(without_colour(partial_line_));
      partial_line_.clear();
    } else if (partial_line_.size() < longest_line) {
      partial_line_ += letter;
    }
  }
}

void FfmpegLog::add_line(std::string_view line) {
  if (line.starts_with("[info] ")) {
    line = *after(line, "[info] ");
    if (!line.starts_with(' ')) describing_input_ = line.starts_with("Input #0");
    opened |= describing_input_;
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    if (describing_input_) add_input_line(line);
    return;
  }
  auto error = after(line, "[error] ");
  if (!error) error = after(line, "[fatal] ");
  if (!error && after(line, "[warning] ") && after(line, "corrupt")) error = "corrupt packets";
  // The second output copies packets to nowhere, and its complaints are not about the sound.
  if (!error || after(line, "[null @")) return;
  refused_format |= after(*error, "not on whitelist").has_value();
  if (error->starts_with("file:")) error = error->substr(error->rfind(": ") + 2);
  if (first_error.empty()) first_error = printable(*error);
}

// "Duration: 00:00:09.01, ...", "Stream #0:1[0x2](eng): Audio: aac (LC), ...", "title  : ..."
void FfmpegLog::add_input_line(std::string_view line) {
  if (line.starts_with("Duration: ")) {
    int parts[4];
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the widths bar overflow.
    if (std::sscanf(std::string(line).c_str(), "Duration: %6d:%2d:%2d.%2d", &parts[0], &parts[1],
                    &parts[2], &parts[3]) == 4) {
      duration = parts[0] * 3600.0 + parts[1] * 60.0 + parts[2] + parts[3] / 100.0;
    }
  } else if (line.starts_with("Stream #")) {
    const auto codec = after(line, ": Audio: ");
    describing_track_ = codec && tracks.size() < most_tracks;
    if (!describing_track_) return;
    std::string name = printable(before_any(*codec, " ,"));
    const auto language = after(line.substr(0, line.find(": Audio: ")), "(");
    if (language && !language->starts_with("und")) {
      name += ", " + printable(before_any(*language, ")"));
    }
    tracks.push_back(name);
  } else if (describing_track_ && line.starts_with("title ")) {
    tracks.back() += ", \"" + printable(after(line, ": ").value_or("")) + '"';
    describing_track_ = false;
  }
}

}  // namespace harken
