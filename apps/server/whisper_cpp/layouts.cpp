#include "server/whisper_cpp/layouts.h"

#include <fmt/core.h>

#include "base/subtitle_text.h"
#include "base/text.h"
#include "server/whisper_cpp/karaoke.h"

namespace harken::whisper_cpp {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

std::string times(const Passage& passage, char decimal_mark) {
  return base::clock_time(passage.start, decimal_mark) + " --> " +
         base::clock_time(passage.end, decimal_mark);
}

std::string shown_times(const Settings& settings, const Passage& passage) {
  return settings.timestamps ? "[" + times(passage, '.') + "]  " : "";
}

std::string speaker_label(const Passage& passage) {
  return passage.speaker.empty() ? "" : "(speaker " + passage.speaker + ")";
}

std::string csv_row(const Passage& passage) {
  std::string row = fmt::format("{},{},", passage.start, passage.end);
  if (!passage.speaker.empty()) row += passage.speaker + ',';
  // A spreadsheet would run these as formulas.
  row += base::without_margins(passage.text).find_first_of("=+-@") == 0 ? "\"'" : "\"";
  for (const char c : passage.text) row.append(c == '"' ? 2 : 1, c);
  return row + "\"\n";
}

std::string score_lines(const Passage& passage) {
  std::string lines;
  for (const Piece& piece : passage.pieces) {
    lines += fmt::format("{}\t{:g}\n", piece.text, piece.probability);
  }
  return lines;
}

}  // namespace

std::string opening(Layout layout, const Settings& settings) {
  switch (layout) {
    case Layout::vtt:
      return "WEBVTT\n\n";
    case Layout::csv:
      return settings.options.speakers_by_channel ? "start,end,speaker,text\n" : "start,end,text\n";
    case Layout::lrc:
      return "[by:whisper.cpp]\n";  // Scripts drop this line by its text.
    case Layout::const_me_txt:
    case Layout::const_me_srt:
      return std::string(byte_order_mark);
    case Layout::const_me_vtt:
      return std::string(byte_order_mark) + "WEBVTT\r\n\r\n";
    default:
      return {};
  }
}

std::string entry(Layout layout, const Settings& settings, const Passage& passage, size_t index) {
  const std::string& text = passage.text;
  const std::string bare(base::without_margins(text));
  const std::string speaker = speaker_label(passage);
  const size_t number = index + settings.first_number;
  switch (layout) {
    case Layout::txt:
      return (speaker.empty() ? bare : speaker + text) + '\n';
    case Layout::vtt:
      return fmt::format("{}\n{}{}\n\n", times(passage, '.'),
                         speaker.empty() ? "" : "<v Speaker" + passage.speaker + ">",
                         base::escape_vtt(text));
    case Layout::srt:
      return fmt::format("{}\n{}\n{}{}\n\n", number, times(passage, ','), speaker,
                         base::defuse(text, "<{\\"));
    case Layout::csv:
      return csv_row(passage);
    case Layout::lrc:
      return fmt::format("[{}]{}{}\n", base::lyric_time(passage.start), speaker,
                         base::defuse(text, "<["));
    case Layout::scores:
      return score_lines(passage);
    case Layout::karaoke:
      return karaoke_event(passage);
    case Layout::reply:
      return speaker + text + '\n';
    case Layout::const_me_txt:
      return shown_times(settings, passage) + bare + "\r\n";
    case Layout::const_me_vtt:
      return fmt::format("{}\r\n{}\r\n\r\n", times(passage, '.'), base::escape_vtt(bare));
    case Layout::const_me_srt:
      return fmt::format("{}\r\n{}\r\n{}\r\n\r\n", number, times(passage, ','),
                         base::defuse(bare, "<{\\"));
  }
  return {};
}

std::string printed_label(const Settings& settings, const Passage& passage) {
  return shown_times(settings, passage) + speaker_label(passage);
}

}  // namespace harken::whisper_cpp
