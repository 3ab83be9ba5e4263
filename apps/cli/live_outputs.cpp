#include "live_outputs.h"

#include <fmt/core.h>

#include <cstdio>

#include "base/console.h"
#include "harken/error.h"
#include "terminal.h"
#include "values.h"
#include "visible.h"

namespace harken::cli {

Format live_file_format(const fs::path& path) {
  if (!path.has_extension())
    usage_error(base::path_text(path) + ": end the name in .txt, .srt or .vtt");
  return parse_format(base::path_text(path.extension()));
}

LiveOutputs::LiveOutputs(const LiveOutputSettings& settings) {
  if (settings.format != Format::json) writer_ = make_writer(settings.format);
  if (settings.osc) chat_box_.emplace(settings.osc->host, settings.osc->port);
  files_ = archive::open_live_files(settings.files, settings.of_standard_input, warn_if_displaced);
}

// Returns whether it worked.
template <typename Write>
bool LiveOutputs::attempt(Write write) {
  try {
    write();
    return true;
  } catch (const Error&) {
    if (!failed_.exchange(true)) failure_ = std::current_exception();
    return false;
  }
}

// One line on a terminal, which the next text replaces.
void LiveOutputs::show_preview(const std::string& text) {
  const int columns = base::terminal_columns();
  if (columns == 0 || (text.empty() && !previewing_)) return;
  const std::string shown = visible_text(text);
  std::string line = server::tail_of(shown, columns - 1);
  if (display_columns(line) >= columns) line = server::tail_of(shown, (columns - 1) / 2);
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
  for (const std::string& warning : event.warnings) {
    show_preview("");
    warn(warning);
  }
  if (!final && event.type != LiveEvent::Type::partial) return;

  const Segment segment{
      .id = segments_, .start = event.start, .end = event.end, .text = event.text};
  if (final) {
    ++segments_;
    const std::lock_guard lock(mutex_);
    if (summary_.language.empty()) summary_.language = event.language;
    std::erase_if(files_, [&](const auto& file) { return !attempt([&] { file->add(segment); }); });
  }
  if (chat_box_) chat_box_->add(event);
  if (printing_) printing_ = attempt([&] { print_event(event, segment); });
}

void LiveOutputs::print_event(const LiveEvent& event, const Segment& segment) {
  const bool final = event.type == LiveEvent::Type::final;
  if (!writer_) {
    return print(
        fmt::format("{{\"type\": \"{}\", \"text\": {}, \"start\": {:.3f}, \"end\": {:.3f}}}\n",
                    final ? "final" : "partial", json_string(event.text), event.start, event.end));
  }
  show_preview(final ? "" : event.text);
  if (final) print(writer_->add(segment));
}

void LiveOutputs::finish_files(double duration) {
  const std::lock_guard lock(mutex_);
  Transcript summary = summary_;
  summary.duration = duration;
  for (const auto& file : files_) attempt([&] { file->finish(summary); });
  files_.clear();
}

void LiveOutputs::finish(double duration) {
  finish_files(duration);
  show_preview("");
  if (printing_ && writer_) attempt([&] { print(writer_->finish({.duration = duration})); });
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace harken::cli
