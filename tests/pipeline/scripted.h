// A recogniser that says what a test tells it to, about real audio. It writes as Whisper does.
#pragma once

#include <functional>
#include <mutex>

#include "audio/media.h"
#include "harken/kernels/half.h"
#include "models/whisper/decode/transcription.h"
#include "models/whisper/family.h"
#include "pipeline/transcribe.h"
#include "whisper/toy_model.h"

namespace harken::media {

struct Line {
  double start = 0;
  std::string text;
  double end = -1;  // Negative leaves the phrase open.
};

inline double length_of(const runtime::Request& request) { return seconds(request.samples); }

// Tokens are bytes. If alignment is asked for, each line's tokens share its time evenly.
inline whisper::WindowResult answer(const runtime::Request& request, const std::vector<Line>& lines,
                                    const std::string& detected = "en", double certainty = 0.9) {
  whisper::WindowResult result{.language = request.language.empty() ? detected : request.language};
  if (request.language.empty()) result.guesses = {{detected, certainty}};
  const auto stamp = [&](double time) {
    if (time < 0 || !request.search.timestamps) return;
    result.tokens.push_back(whisper::toy_tokens.first_timestamp +
                            static_cast<int>(std::lround(time * 50)));
  };
  std::vector<double> starts;
  for (const auto& [start, text, end] : lines) {
    stamp(start);
    for (size_t i = 0; i < text.size(); ++i) {
      result.tokens.push_back(static_cast<unsigned char>(text[i]));
      starts.push_back(std::lerp(start, end < 0 ? length_of(request) : end,
                                 static_cast<double>(i) / static_cast<double>(text.size())));
    }
    stamp(end);
  }
  result.logprobs.assign(result.tokens.size(), -0.1F);
  if (!request.align || starts.empty()) return result;
  starts.push_back(lines.back().end < 0 ? length_of(request) : lines.back().end);
  result.alignment = {1, static_cast<int>(starts.size()),
                      std::vector<uint16_t>(starts.size() * 1500)};
  const long last = std::lround(50 * length_of(request)) - 1;
  for (size_t row = 0; row < starts.size(); ++row) {  // Each listens just after its token's start.
    const long frame = std::min(std::lround(50 * (starts[row] + whisper::attention_lag)), last);
    result.alignment.values[row * 1500 + frame] = kernels::to_half(160);
  }
  return result;
}

// Enough text to be believed for the whole window.
inline whisper::WindowResult answer_all(const runtime::Request& request,
                                        const std::string& detected = "en",
                                        double certainty = 0.9) {
  const std::string language = request.language.empty() ? detected : request.language;
  return answer(request, {{0, " " + language + std::string(40, 'a'), length_of(request)}}, detected,
                certainty);
}

class Scripted : public runtime::Recogniser {
 public:
  // The script is given each request and its number, from 0.
  using Script = std::function<whisper::WindowResult(const runtime::Request&, size_t)>;
  explicit Scripted(Script script = [](const runtime::Request& r, size_t) { return answer_all(r); })
      : script_(std::move(script)) {}

  const runtime::Traits& traits() const override { return model; }
  std::vector<int> tokenize(std::string_view text) const override {
    return tokenizer->encode(text);
  }
  int capacity() const override { return 4; }

  runtime::Ticket submit(runtime::Request request, std::shared_ptr<base::Bell> bell) override {
    const std::lock_guard lock(mutex);
    const auto work = std::make_shared<Answer>(
        request, stalled ? whisper::WindowResult() : script_(request, requests.size()), *tokenizer);
    runtime::Ticket ticket(work);
    work->bell = std::move(bell);
    stalled ? unanswered.push_back(work) : work->answer();
    requests.push_back(std::move(request));
    return ticket;
  }

  // Also checks what must hold of every transcript.
  Transcript run(const AudioInput& input, const TranscribeOptions& options = {},
                 const Observer& observer = {}) {
    Transcript transcript =
        pipeline::transcribe(*this, silero::make_detector, input, options, observer);
    double last_start = 0;
    for (const Segment& segment : transcript.segments) {
      EXPECT_LE(last_start, segment.start);
      double clock = last_start = segment.start;
      std::string joined;
      for (const Word& word : segment.words) {
        EXPECT_LE(clock, word.start);
        EXPECT_LE(word.start, clock = word.end);
        joined += word.word;
      }
      EXPECT_LE(clock, segment.end);
      EXPECT_LE(segment.end, transcript.duration);
      EXPECT_EQ(joined, options.word_timestamps ? segment.text : "");
    }
    return transcript;
  }

  runtime::Traits model = whisper::traits_of(whisper::ToyCheckpoint().model);
  std::shared_ptr<const whisper::Tokenizer> tokenizer = whisper::ToyCheckpoint().tokenizer();
  std::mutex mutex;
  std::vector<runtime::Request> requests;
  bool stalled = false;  // Never answers.
  std::vector<std::shared_ptr<runtime::Work>> unanswered;

 private:
  struct Answer final : runtime::Work {
    Answer(const runtime::Request& asked, const whisper::WindowResult& result,
           const whisper::Tokenizer& tokenizer)
        : runtime::Work(asked), text(whisper::to_heard(result, tokenizer, seconds)) {}
    bool done() const override { return true; }
    runtime::Heard heard() const override { return text; }
    runtime::Heard text;
  };

  Script script_;
};

// The sentence over and over, with `pause` after each.
inline Signal talk(int times, double pause = 0.6) {
  return join(std::vector<Signal>(times, join({sentence(), zeros(pause)})));
}

inline std::string warnings_of(const Transcript& transcript) {
  std::string all;
  for (const std::string& warning : transcript.warnings) all += warning + "\n";
  return all;
}

}  // namespace harken::media
