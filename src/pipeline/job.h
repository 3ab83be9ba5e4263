// What both ways of transcribing a recording share.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "audio/reader.h"
#include "pipeline/reporter.h"
#include "pipeline/rumble.h"
#include "runtime/recogniser.h"

namespace harken::pipeline {

class Job {
 public:
  Job(runtime::Recogniser& recogniser, audio::MakeDetector make_detector, const AudioInput& input,
      const TranscribeOptions& options, const Observer& observer);
  Job(const Job&) = delete;
  ~Job();

  // Whether there is audio to read, and a core to read it on. Where recordings outnumber the cores,
  // this gets in line for one, which is kept until it is given back.
  bool may_read();
  void give_back_core();
  // The next block, with its warnings and duration passed on.
  audio::AudioBlock read();
  // Whether more must be read to know if the job is urgent.
  [[nodiscard]] bool may_prove_short() const;
  void throw_if_cancelled() const;
  // A request for the window's text, prompted with the hotwords and as much of `context` as fits.
  [[nodiscard]] runtime::Request request(const Window& window, std::span<const int> context) const;
  // All that the user typed for the model to read.
  [[nodiscard]] std::vector<int> prompt_tokens() const;
  runtime::Ticket submit(runtime::Request request) {
    return recogniser.submit(std::move(request), bell_);
  }
  // Sleeps until audio, a core or a window's text arrives, or it is time to look at the caller's
  // flag for cancelling, which cannot wake anyone.
  void wait() { bell_->wait(std::chrono::milliseconds(20)); }

 private:
  std::shared_ptr<base::Bell> bell_ =
      std::make_shared<base::Bell>();  // The reader rings it to the last.

 public:
  runtime::Recogniser& recogniser;
  const runtime::Traits& traits = recogniser.traits();
  const audio::MakeDetector make_detector;
  const TranscribeOptions& options;
  Reporter reporter;
  audio::AudioReader reader;
  std::string language;           // Empty until it is known.
  bool language_named = false;    // By the user, or by a model that knows no other.
  bool follows_language = false;  // "multi" or a list.
  std::vector<int> prompt;        // For the next window.

 private:
  [[nodiscard]] bool short_so_far() const;

  const Observer& observer_;
  std::vector<int> hotwords_;
  std::vector<runtime::Primer> primers_;
  std::vector<RumbleFilter> filters_;  // One for each channel.
  size_t samples_read_ = 0;
  bool read_all_ = false;
  bool asked_for_core_ = false;
};

// Whisper hears best at the level that most recordings have.
void normalise_level(const Window& window, std::vector<float>& samples);

// Windows cut at pauses and decoded side by side.
void transcribe_batched(Job& job);
// openai-whisper's algorithm: each window starts where the last one's text ended.
void transcribe_sequential(Job& job);

}  // namespace harken::pipeline
