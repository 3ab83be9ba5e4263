#include "live_outputs.h"

#include <fmt/core.h>

#include <cstdio>

#include "harken/console.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

Format format_of(const fs::path& path) {
  if (!path.has_extension()) usage_error(path_text(path) + ": end the name in .txt, .srt or .vtt");
  return parse_format(path_text(path.extension()));
}

}  // namespace

void check_live_files(const LiveOutputSettings& settings) {
  for (const fs::path& path : settings.files) {
    format_of(path);
    if (is_taken(path) && !settings.overwrite) {
      throw Error(ErrorCode::io, path_text(path) + " exists; pass --overwrite to replace it");
    }
  }
}

void LiveOutputs::Destination::write(std::string_view text) {
  file ? append(*file, text) : print(text);
}

LiveOutputs::LiveOutputs(const LiveOutputSettings& settings)
    : json_lines_(settings.format == Format::json) {
  if (settings.osc) chat_box_.emplace(settings.osc->host, settings.osc->port);
  for (const fs::path& path : settings.files) {
    Destination& destination = destinations_.emplace_back();
    destination.writer = make_writer(format_of(path));
    destination.file.emplace(path, File::Mode::update).resize(0);
  }
  if (!json_lines_) destinations_.emplace_back().writer = make_writer(settings.format);
}

// One line on a terminal, which the next text replaces.
void LiveOutputs::show_preview(const std::string& text) {
  const int columns = terminal_columns();
  if (columns == 0 || (text.empty() && !previewing_)) return;
  std::string line = server::tail_of(text, columns - 1);
  if (display_columns(line) >= columns) line = server::tail_of(text, (columns - 1) / 2);
  std::fputs(fmt::format("\r\x1b[K\x1b[2m{}\x1b[0m\r", line).c_str(), stderr);
  previewing_ = !text.empty();
}

void LiveOutputs::add(const LiveEvent& event) {
  const bool final = event.type == LiveEvent::Type::final;
  if (event.type == LiveEvent::Type::behind) {
    show_preview("");
    warn(fmt::format(
        "{:.0f} seconds behind the speech; none is lost, and a smaller --model is quicker",
        event.end - event.start));
  }
  if (!final && event.type != LiveEvent::Type::partial) return;

  if (chat_box_) chat_box_->add(event);
  if (json_lines_) {
    print(fmt::format("{{\"type\": \"{}\", \"text\": {}, \"start\": {:.3f}, \"end\": {:.3f}}}\n",
                      final ? "final" : "partial", json_string(event.text), event.start,
                      event.end));
  } else {
    show_preview(final ? "" : event.text);
  }
  if (!final) return;
  if (summary_.language.empty()) summary_.language = event.language;
  const Segment segment{
      .id = segments_++, .start = event.start, .end = event.end, .text = event.text};
  for (Destination& destination : destinations_)
    destination.write(destination.writer->add(segment));
}

void LiveOutputs::finish(double duration) {
  show_preview("");
  summary_.duration = duration;
  for (Destination& destination : destinations_) {
    destination.write(destination.writer->finish(summary_));
  }
}

}  // namespace harken::cli
