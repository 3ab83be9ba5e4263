#include <utility>

#include "base/messages.h"
#include "c_api/handles.h"
#include "c_api/options.h"
#include "c_api/status.h"
#include "harken/align.h"

namespace harken::c_api {
namespace {

std::string_view file_bytes(const void* bytes, size_t count) {
  const std::span given = array(static_cast<const char*>(bytes), count, "bytes");
  return {given.data(), given.size()};
}

char* copy_of(const std::string& text) {
  char* copy = new char[text.size() + 1]();
  text.copy(copy, text.size());
  return copy;
}

}  // namespace

SegmentView::SegmentView(const Segment& segment) {
  words_.reserve(segment.words.size());
  for (const Word& word : segment.words) {
    words_.push_back({word.word.c_str(), word.start, word.end, word.probability});
  }
  view_ = {.text = segment.text.c_str(),
           .start = segment.start,
           .end = segment.end,
           .words = words_.data(),
           .word_count = words_.size(),
           .tokens = segment.tokens.data(),
           .token_count = segment.tokens.size(),
           .language = segment.language.c_str(),
           .speaker = segment.speaker.c_str(),
           .temperature = segment.temperature,
           .avg_logprob = segment.avg_logprob,
           .compression_ratio = segment.compression_ratio,
           .no_speech_prob = segment.no_speech_prob,
           .unspoken = segment.unspoken};
}

}  // namespace harken::c_api

using namespace harken::c_api;

harken_transcript::harken_transcript(harken::Transcript result)
    : transcript(std::move(result)), text(transcript.text()) {
  for (const harken::Segment& segment : transcript.segments) segments.emplace_back(segment);
  for (const harken::SpeakerTurn& turn : transcript.turns)
    turns.push_back({turn.speaker.c_str(), turn.start, turn.end});
}

const char* harken_transcript_text(const harken_transcript* transcript) {
  return transcript != nullptr ? transcript->text.c_str() : "";
}

const char* harken_transcript_language(const harken_transcript* transcript) {
  return transcript != nullptr ? transcript->transcript.language.c_str() : "";
}

double harken_transcript_language_probability(const harken_transcript* transcript) {
  return transcript != nullptr ? transcript->transcript.language_probability : 0;
}

double harken_transcript_duration(const harken_transcript* transcript) {
  return transcript != nullptr ? transcript->transcript.duration : 0;
}

int32_t harken_transcript_incomplete(const harken_transcript* transcript) {
  return transcript != nullptr && transcript->transcript.incomplete ? 1 : 0;
}

size_t harken_transcript_segment_count(const harken_transcript* transcript) {
  return transcript != nullptr ? transcript->segments.size() : 0;
}

const harken_segment* harken_transcript_segment(const harken_transcript* transcript, size_t index) {
  if (index >= harken_transcript_segment_count(transcript)) return nullptr;
  return transcript->segments[index].get();
}

const harken_turn* harken_transcript_turn(const harken_transcript* transcript, size_t index) {
  if (transcript == nullptr || index >= transcript->turns.size()) return nullptr;
  return &transcript->turns[index];
}

const char* harken_transcript_warning(const harken_transcript* transcript, size_t index) {
  if (transcript == nullptr || index >= transcript->transcript.warnings.size()) return nullptr;
  return transcript->transcript.warnings[index].c_str();
}

void harken_transcript_free(harken_transcript* transcript) { delete transcript; }

harken_status harken_transcript_parse(const void* bytes, size_t count,
                                      harken_transcript** transcript) {
  return produce(transcript, [&] {
    return new harken_transcript(harken::parse_transcript(file_bytes(bytes, count)));
  });
}

harken_status harken_transcript_align(const harken_transcript* heard, const void* script,
                                      size_t count, harken_transcript** transcript) {
  return produce(transcript, [&] {
    return new harken_transcript(harken::align(harken::parse_script(file_bytes(script, count)),
                                               required(heard, "the transcript")->transcript));
  });
}

harken_status harken_transcript_render(const harken_transcript* transcript, const char* format,
                                       const harken_subtitle_options* options, char** text) {
  return produce(text, [&] {
    const harken::Format chosen = harken::parse_format(required(format, "the format"));
    harken::base::require(chosen != harken::Format::docx,
                          "docx is not text; call harken_transcript_render_bytes");
    return copy_of(
        harken::render(required(transcript, "the transcript")->transcript, chosen, read(options)));
  });
}

harken_status harken_transcript_render_bytes(const harken_transcript* transcript,
                                             const char* format,
                                             const harken_subtitle_options* options,
                                             const harken_callbacks* callbacks, size_t* count,
                                             char** bytes) {
  return produce(bytes, [&] {
    *required(count, "the place for the count") = 0;
    harken::OutputOptions output = read(options);
    output.on_warning = [calls = read(callbacks)](const std::string& text) {
      if (calls.on_log != nullptr) calls.on_log(calls.user, HARKEN_LOG_WARNING, text.c_str());
    };
    const std::string rendered =
        harken::render(required(transcript, "the transcript")->transcript,
                       harken::parse_format(required(format, "the format")), output);
    char* copy = copy_of(rendered);
    *count = rendered.size();
    return copy;
  });
}

void harken_text_free(char* text) { delete[] text; }
