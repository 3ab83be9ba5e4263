// Tells the kinds of input apart by their content, as pipes and uploads have no names.
#include "output/readers.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/text_file.h"
#include "harken/align.h"
#include "harken/error.h"
#include "harken/output.h"

namespace harken {
namespace {

constexpr size_t max_script_lines = 500'000;
constexpr size_t max_script_text = 5'000'000;  // Bytes, which take a hundred hours to say.

// A script may open with "{music}".
bool opens_json_object(std::string_view text) {
  text = base::without_margins(text);
  return text.starts_with('{') && base::without_margins(text.substr(1)).starts_with('"');
}

// Word, LibreOffice, TextEdit and PDF.
bool is_document(std::string_view bytes) {
  return bytes.starts_with("PK\3\4") || bytes.starts_with("\xD0\xCF\x11\xE0") ||
         bytes.starts_with("{\\rtf") || bytes.starts_with("%PDF-");
}

Transcript in_order(Transcript transcript) {
  // Sorting takes memory of its own.
  if (!std::ranges::is_sorted(transcript.segments, {}, &Segment::start)) {
    std::ranges::stable_sort(transcript.segments, {}, &Segment::start);
  }
  return transcript;
}

Transcript read_lines(std::string_view text) {
  Transcript script;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = base::without_margins(output::take_line(text));
    if (line.empty()) continue;
    if (script.segments.size() == max_script_lines) {
      throw Error(ErrorCode::too_large,
                  fmt::format("the script is past the limit of {} lines", max_script_lines));
    }
    script.segments.push_back({.id = number, .text = ' ' + std::string(line)});
  }
  return script;
}

}  // namespace

std::string_view output::take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  const size_t ending = text.starts_with("\r\r\n") ? 3 : text.starts_with("\r\n") ? 2 : 1;
  text.remove_prefix(std::min(ending, text.size()));
  return line;
}

Transcript parse_transcript(std::string_view bytes) {
  const std::string text = base::decode_text(bytes);
  if (!opens_json_object(text) && output::holds_cues(text))
    return in_order(output::read_cues(text));
  const std::string_view bare = base::without_margins(text);
  if (bare.empty()) throw Error(ErrorCode::bad_input, "it is empty");
  if (bare.find_first_of("{[") != 0) {
    throw Error(ErrorCode::bad_input,
                "it is not valid JSON, SRT or WebVTT; 'harken align' gives times to plain text");
  }
  return in_order(output::read_json(text));
}

Transcript parse_script(std::string_view bytes) {
  if (bytes.size() > max_script_bytes) {
    throw Error(ErrorCode::too_large,
                fmt::format("the script is larger than the limit of {} bytes", max_script_bytes));
  }
  if (is_document(bytes)) {
    throw Error(ErrorCode::bad_input,
                "the script is a formatted document; save it as plain text in UTF-8");
  }
  const std::string text = base::decode_text(bytes);
  Transcript script = opens_json_object(text)    ? in_order(output::read_json(text))
                      : output::holds_cues(text) ? in_order(output::read_cues(text))
                                                 : read_lines(text);
  if (opens_json_object(text)) script.warnings.clear();  // They were about another transcription.
  if (script.segments.empty()) throw Error(ErrorCode::bad_input, "the script has no text");
  if (script.text().size() > max_script_text) {
    throw Error(ErrorCode::too_large,
                fmt::format("the script's text is past the limit of {} bytes", max_script_text));
  }
  return script;
}

}  // namespace harken
