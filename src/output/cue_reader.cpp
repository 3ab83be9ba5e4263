// Reads SRT and WebVTT. Editors and converters keep to little of either, so a cue is known by its
// line of times alone, and numbers and blank lines may be missing or doubled. Text is never dropped
// in silence: a line that is nearly one of times is an error.
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.h"
#include "harken/error.h"
#include "output/markup.h"
#include "output/readers.h"
#include "output/text.h"

namespace harken::output {
namespace {

constexpr size_t max_cues = 1'000'000;
constexpr size_t max_cue_bytes = 100'000;
constexpr size_t longest_name = 40;
constexpr size_t longest_settings = 200;  // All of WebVTT's together are half of this.
constexpr std::string_view digits = "0123456789";

bool take(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view run = text.substr(0, text.find_first_not_of(digits));
  text.remove_prefix(run.size());
  return run;
}

double value_of(std::string_view run) {
  double value = 0;
  for (const char digit : run) value = 10 * value + (digit - '0');
  return value;
}

// "01:02:03,456", "1:02:03.45", "02:03.456", "01:02:03:456", "01:02:03"
std::optional<double> take_time(std::string_view& text) {
  double seconds = 0;
  int fields = 0;
  do {
    text = base::without_margins(text);
    const std::string_view run = take_digits(text);
    const double value = value_of(run);
    // Programs that round 59.9996 s write 60.
    if (run.empty() || run.size() > 5 || (fields > 0 && value > 60)) return {};
    seconds = 60 * seconds + value;
  } while (++fields < 3 && take(text, ":"));
  if (fields < 2) return {};
  const bool colon = take(text, ":");
  if (!colon && !take(text, ",") && !take(text, ".")) return seconds;
  take(text, " ");
  const std::string_view run = take_digits(text);
  // After a colon, two digits count frames of a rate that the file does not give.
  if (run.empty() || run.size() > 9 || (colon && run.size() != 3)) return {};
  // Programs that round 999.6 ms write 1000.
  const double scale = run == "1000" ? 1000 : std::pow(10.0, static_cast<double>(run.size()));
  return seconds + value_of(run) / scale;
}

// Word processors make dashes and arrows of its hyphens.
bool take_arrow(std::string_view& text) {
  text = base::without_margins(text);
  if (take(text, "→")) return true;
  bool shaft = false;
  while (take(text, "-") || take(text, "–") || take(text, "—") || take(text, " ")) shaft = true;
  return shaft && (take(text, ">") || take(text, "&gt;"));
}

struct Times {
  double start = 0;
  double end = 0;
  std::string_view settings;
};

std::optional<Times> times_in(std::string_view line) {
  const std::optional<double> start = take_time(line);
  if (!start || !take_arrow(line)) return {};
  const std::optional<double> end = take_time(line);
  const std::string_view rest = base::without_margins(line);
  if (!end) return {};
  // "10:30 -> 11:00 is lunch" is text, and "00:00:02,5O0" a slip.
  const bool settings = rest.size() < line.size() && rest.find(':') < rest.find(' ');
  if (!rest.empty() && !settings) return {};
  return Times{*start, *end, rest.substr(0, base::character_start(rest, longest_settings))};
}

// Whether a line that `times_in` does not take was meant to be one of times.
bool resembles_times(std::string_view line) {
  if (line.size() > 100) return false;
  const auto count = [&](std::string_view of) {
    return std::ranges::count_if(line, [&](char c) { return of.find(c) != of.npos; });
  };
  const auto figures = count(digits);
  if (line.find("-->") != line.npos) return figures >= 6 && count(":,.") >= 2;
  return figures >= 14 && count(":") >= 4 && figures + count(":,.-> ") + 2 >= std::ssize(line);
}

bool is_number(std::string_view line) {
  if (line.ends_with('.')) line.remove_suffix(1);
  return !line.empty() && line.find_first_not_of(digits) == line.npos;
}

bool starts_with_word(std::string_view line, std::string_view word) {
  return take(line, word) && (line.empty() || line[0] == ' ' || line[0] == '\t');
}

bool is_heading(std::string_view line) {
  return starts_with_word(base::lower_case(line.substr(0, 7)), "webvtt");
}

// "Anna" of "Anna: Yes."
std::string_view label_of(std::string_view text) {
  const size_t end = text.substr(0, longest_name).find(": ");
  if (end == text.npos) return {};
  const std::string_view label = base::without_margins(text.substr(0, end));
  const bool name = std::ranges::count(label, ' ') < 4 && !label.starts_with('-') &&
                    label.find_first_of(",?!\"[") == label.npos;
  return name ? label : std::string_view();
}

// SRT has no place for a speaker but the text. One label may be a figure of speech, so they count
// only if every cue has one, or if they are the ones that Harken gives.
void find_labels(std::vector<Segment>& segments) {
  const auto labelled = [](const Segment& segment) {
    return segment.speaker.empty() && !label_of(segment.text).empty();
  };
  const bool all = segments.size() > 1 && std::ranges::all_of(segments, labelled);
  for (Segment& segment : segments) {
    if (!labelled(segment)) continue;
    std::string_view rest = label_of(segment.text);
    const std::string label(rest);
    if (!all && !((take(rest, "Speaker ") || take(rest, "Channel ")) && is_number(rest))) continue;
    segment.speaker = label;
    segment.text.erase(0, segment.text.find(": ") + 1);
  }
}

class CueReader {
 public:
  Transcript read(std::string_view text) {
    if (text.ends_with('\x1a')) text.remove_suffix(1);  // DOS's end of file.
    rolls_ = text.find("><c>") != text.npos;
    for (; !text.empty(); ++line_number_) add(base::without_margins(take_line(text)));
    end_cue();
    find_labels(transcript_.segments);
    return std::move(transcript_);
  }

 private:
  struct Line {
    std::string_view text;
    bool after_blank = false;
  };

  [[noreturn]] void refuse(std::string_view cause, ErrorCode code = ErrorCode::bad_input) const {
    throw Error(code, fmt::format("line {}: {}", line_number_, cause));
  }

  void add(std::string_view line) {
    const bool after_blank = std::exchange(blank_, line.empty());
    if (line.empty()) {
      in_comment_ = false;
    } else if (const std::optional<Times> times = times_in(line)) {
      if (times->end < times->start) refuse("the cue ends before it starts");
      drop_cue_name(after_blank);
      end_cue();
      times_ = times;
      in_comment_ = false;
    } else if (is_heading(line) && (!times_ || (vtt_ && after_blank))) {
      vtt_ = in_comment_ = true;
    } else if (vtt_ && after_blank &&
               (starts_with_word(line, "NOTE") || line == "STYLE" || line == "REGION")) {
      in_comment_ = true;
    } else if (!in_comment_) {
      if (resembles_times(line)) {
        refuse(fmt::format(
            "cannot read the times in '{}'; write them as 00:01:02,500 --> 00:01:04,000", line));
      }
      cue_bytes_ += line.size();
      if (cue_bytes_ > max_cue_bytes) {
        refuse(fmt::format("the cue is past the limit of {} bytes", max_cue_bytes),
               ErrorCode::too_large);
      }
      lines_.push_back({line, after_blank});
    }
  }

  // The last line before a line of times may be that cue's number or identifier.
  void drop_cue_name(bool after_blank) {
    const bool were_numbered = std::exchange(numbered_, false);
    if (lines_.empty() || in_comment_) return;
    const Line& last = lines_.back();
    const bool opens_block = last.after_blank && !after_blank;
    const bool expected = !times_ || (were_numbered && (last.after_blank || !after_blank));
    numbered_ = is_number(last.text) && (opens_block || expected);
    if (numbered_ || (vtt_ && opens_block)) lines_.pop_back();
  }

  void end_cue() {
    std::string markup;
    for (const Line& line : std::exchange(lines_, {})) {
      // WebVTT has no overrides, and players show them.
      for (const char c : line.text)
        markup += vtt_ && c == '{' ? "&#123;" : std::string_view(&c, 1);
      markup += '\n';
    }
    cue_bytes_ = 0;
    if (times_) {
      for (Voiced& part : split_voices(without_repeat(markup)))
        add_segment(std::move(part), *times_);
    } else if (!markup.empty()) {
      transcript_.warnings.push_back(
          fmt::format("the text before the first cue has no times, and is left out: \"{:.60}\"",
                      plain_text(markup)));
    }
  }

  // YouTube's automatic captions roll: each cue opens with the last line of the one before.
  std::string_view without_repeat(std::string_view markup) {
    const std::vector<std::string> lines =
        rolls_ ? plain_lines(markup) : std::vector<std::string>();
    if (lines.empty()) return markup;
    const bool repeats = std::exchange(last_line_, lines.back()) == lines.front();
    std::string_view rest = markup;
    return repeats && take_line(rest).find("<c>") == rest.npos ? rest : markup;
  }

  void add_segment(Voiced part, const Times& times) {
    const std::string text = plain_text(part.markup);
    if (text.empty()) return;
    std::vector<Segment>& segments = transcript_.segments;
    transcript_.duration = std::max(transcript_.duration, times.end);
    // Subtitles that highlight words show each cue once for each of them.
    if (!segments.empty() && segments.back().end == times.start &&
        segments.back().text == ' ' + text && segments.back().speaker == part.speaker &&
        highlights(part.markup)) {
      segments.back().end = times.end;
      segments.back().markup.clear();
      return;
    }
    if (segments.size() == max_cues) {
      refuse(fmt::format("the file is past the limit of {} cues; split it", max_cues),
             ErrorCode::too_large);
    }
    segments.push_back({.id = static_cast<int>(segments.size()),
                        .start = times.start,
                        .end = times.end,
                        .text = ' ' + text,
                        .speaker = std::move(part.speaker),
                        .markup = std::move(part.markup),
                        .placement = vtt_ ? std::string(times.settings) : ""});
  }

  static bool highlights(std::string_view markup) { return markup.find("<u>") != markup.npos; }

  Transcript transcript_;
  size_t line_number_ = 1;
  bool vtt_ = false;
  bool rolls_ = false;
  bool blank_ = true;        // Of the line before.
  bool in_comment_ = false;  // Or in another block of WebVTT that is no cue.
  bool numbered_ = false;    // Of the cue that is being read, like the next three.
  std::optional<Times> times_;
  std::vector<Line> lines_;
  size_t cue_bytes_ = 0;
  std::string last_line_;
};

}  // namespace

bool holds_cues(std::string_view text) {
  text = base::without_margins(text);
  if (std::string_view rest = text; is_heading(take_line(rest))) return true;
  while (!text.empty()) {
    // A script may well hold a line such as "9:00 -> 9:30".
    const std::string_view line = base::without_margins(take_line(text));
    if (resembles_times(line) || (times_in(line) && line.size() > 20)) return true;
  }
  return false;
}

Transcript read_cues(std::string_view text) { return CueReader().read(text); }

}  // namespace harken::output
