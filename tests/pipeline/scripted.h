// A recogniser that says what a test tells it to, about real audio.
#pragma once

#include <functional>
#include <mutex>

#include "audio/media.h"
#include "harken/kernels/half.h"
#include "toy_model.h"
#include "transcribe/transcribe.h"

namespace harken::media {

struct Line {
  double start = 0;
  std::string text;
  double end = -1;  // Negative leaves the phrase open.
};

inline double length_of(const WindowRequest& request) { return seconds(request.samples); }

// Tokens are bytes. If alignment is asked for, each line's tokens share its time evenly.
inline WindowResult answer(const WindowRequest& request, const std::vector<Line>& lines,
                           const std::string& detected = "en", double certainty = 0.9) {
  WindowResult result{.language = request.language.empty() ? detected : request.language};
  if (request.language.empty()) result.guesses = {{detected, certainty}};
  const auto stamp = [&](double time) {
    if (time < 0 || !request.search.timestamps) return;
    result.tokens.push_back(toy_tokens.first_timestamp + static_cast<int>(std::lround(time * 50)));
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
  starts.push_back(30);
  for (size_t row = 0; row + 1 < starts.size(); ++row) {
    for (long frame = std::lround(50 * starts[row]); frame < std::lround(50 * starts[row + 1]);) {
      result.alignment.values[row * 1500 + frame++] = kernels::to_half(40);
    }
  }
  return result;
}

// Enough text to be believed for the whole window.
inline WindowResult answer_all(const WindowRequest& request, const std::string& detected = "en",
                               double certainty = 0.9) {
  const std::string language = request.language.empty() ? detected : request.language;
  return answer(request, {{0, " " + language + std::string(40, 'a'), length_of(request)}}, detected,
                certainty);
}

class Scripted : public Recogniser {
 public:
  // The script is given each request and its number, from 0.
  using Script = std::function<WindowResult(const WindowRequest&, size_t)>;
  explicit Scripted(Script script = [](const WindowRequest& r, size_t) { return answer_all(r); })
      : script_(std::move(script)) {}

  const ModelConfig& config() const override { return model; }
  const Tokenizer& tokenizer() const override { return *tokenizer_; }
  int capacity() const override { return 4; }

  std::future<WindowResult> submit(WindowRequest request) override {
    const std::lock_guard lock(mutex);
    std::promise<WindowResult> promise;
    std::future<WindowResult> future = promise.get_future();
    if (stalled) {
      unanswered_.push_back(std::move(promise));
    } else {
      promise.set_value(script_(request, requests.size()));
    }
    requests.push_back(std::move(request));
    return future;
  }

  // Also checks what must hold of every transcript.
  Transcript run(const AudioInput& input, const TranscribeOptions& options = {},
                 const Observer& observer = {}) {
    Transcript transcript = transcribe(*this, input, options, observer);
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

  ModelConfig model = ToyCheckpoint().model;
  std::mutex mutex;
  std::vector<WindowRequest> requests;
  bool stalled = false;  // Never answers.

 private:
  Script script_;
  std::shared_ptr<const Tokenizer> tokenizer_ = ToyCheckpoint().tokenizer();
  std::vector<std::promise<WindowResult>> unanswered_;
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
