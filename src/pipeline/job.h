// What both ways of transcribing a recording share.
#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "audio/reader.h"
#include "decode/recogniser.h"
#include "transcribe/reporter.h"

namespace harken {

class Job {
 public:
  Job(Recogniser& recogniser, const AudioInput& input, const TranscribeOptions& options,
      const Observer& observer);
  ~Job();  // Withdraws the windows that are still queued.

  // The next block, with its warnings and duration passed on.
  AudioBlock read();
  // Whether more must be read to know if the job is urgent.
  [[nodiscard]] bool may_prove_short() const;
  void throw_if_cancelled() const;
  // A request for the window's text, prompted with the hotwords and as much of `context` as fits.
  [[nodiscard]] WindowRequest request(const Window& window, std::span<const int> context) const;

  Recogniser& recogniser;
  const TranscribeOptions& options;
  Reporter reporter;
  AudioReader reader;
  std::string language;           // Empty until it is known, and for good with `follows_language`.
  bool follows_language = false;  // "multi"
  std::vector<int> prompt;        // For the next window.

 private:
  [[nodiscard]] bool short_so_far() const;

  const Observer& observer_;
  std::vector<int> hotwords_;
  size_t samples_read_ = 0;
  bool read_all_ = false;
  std::shared_ptr<std::atomic<bool>> abandoned_ = std::make_shared<std::atomic<bool>>(false);
};

// Windows cut at pauses and decoded side by side.
void transcribe_batched(Job& job);
// openai-whisper's algorithm: each window starts where the last one's text ended.
void transcribe_sequential(Job& job);

}  // namespace harken
