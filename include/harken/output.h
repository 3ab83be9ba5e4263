// Transcripts as text, subtitles, tables and documents, and reading them back.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "harken/subtitles.h"
#include "harken/transcript.h"

namespace harken {

enum class Format { txt, srt, vtt, json, tsv, csv, lrc, md, docx, rttm };

std::span<const Format> all_formats();
std::span<const Format> usual_formats();      // What "all" means to a user: no documents.
std::string_view format_name(Format format);  // Also its file extension.
Format parse_format(std::string_view typed);  // "srt", " .SRT". Throws for an unknown one.
std::string_view media_type(Format format);
bool is_subtitle(Format format);
bool is_document(Format format);
// These are best with TranscribeOptions::word_timestamps; without, times are interpolated.
inline bool uses_word_times(Format format) { return is_subtitle(format) || is_document(format); }

struct OutputOptions {
  SubtitleOptions subtitles;
  bool highlight_words = false;  // Marks each word of a subtitle as it is spoken.
  bool speakers = false;         // Gives tables a column for the speaker.
  // Told when a file is finished of cues that break a rule, or that the offset removed.
  std::function<void(const std::string&)> on_warning;
  std::string recording;  // Its name, for RTTM.
  // Subtitles leave names out, and two speakers who follow each other quickly share one, with
  // dashes.
  bool dialogue = false;
};

// Turns segments into a file's bytes as they arrive. Joined, the returned pieces are the file.
class Writer {
 public:
  virtual ~Writer() = default;
  virtual std::string add(const Segment& segment) = 0;
  // The segments of `summary` are not read.
  virtual std::string finish(const Transcript& summary) = 0;
};

std::unique_ptr<Writer> make_writer(Format format, const OutputOptions& options = {});

// A whole transcript at once. Tables get a speaker column when any segment has a speaker. A
// segment with neither words nor tokens was written by a person, and its cues keep to its times.
// Throws ErrorCode::too_large for subtitles past the limits in the manual.
std::string render(const Transcript& transcript, Format format, OutputOptions options = {});

// One line of JSON each.
std::string json_string(std::string_view text);
std::string segment_json(const Segment& segment);

// These read our JSON and openai-whisper's. A segment needs only `start`, `end` and `text`. They
// take the bytes of a file, in UTF-8 or with a byte-order mark, and throw ErrorCode::bad_input with
// the place and the cause.
Segment parse_segment(std::string_view json);
Transcript parse_transcript(
    std::string_view bytes);  // Also SRT and WebVTT, a segment for each cue.
// The same, or plain text for `align`. Each line of that which is not blank is a segment with no
// times, whose id is the line's number.
Transcript parse_script(std::string_view bytes);

// False where someone corrected the text or the words but not both. Writers follow the text.
bool words_match_text(const Segment& segment);

}  // namespace harken
