#pragma once

#include <deque>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "audio/speech_detector.h"
#include "pipeline/bleed.h"
#include "pipeline/cutter.h"
#include "pipeline/job.h"

namespace harken::pipeline {

struct SpokenWindow {
  Window audio;
  std::string speaker;  // Empty unless speakers are labelled.
};

// A job's audio as windows of speech, from one channel for each speaker.
class WindowSource {
 public:
  explicit WindowSource(Job& job) : job_(job) {}

  // The earliest window that is ready.
  std::optional<SpokenWindow> take();
  // Whether `read` would not have to wait for audio.
  [[nodiscard]] bool ready() const { return !pending_.empty() || job_.reader.ready(); }
  // Takes in one more block of audio, which may complete some windows. Where there are spare cores,
  // they look for speech in the next few blocks meanwhile.
  void read();
  [[nodiscard]] bool ended() const { return ended_; }
  // No window still to be taken starts before this time.
  [[nodiscard]] double frontier() const;

 private:
  struct Channel {
    std::unique_ptr<audio::SpeechDetector> detector;
    Cutter cutter;
  };

  struct Block {
    audio::Channels channels;
    std::vector<std::future<std::vector<float>>> speech;  // Empty without a detector.
    bool last = false;
  };

  void open_channels(size_t count);
  void start_block(int helpers);

  Job& job_;
  std::vector<Channel> channels_;
  BleedFilter bleed_;
  int64_t frames_ = 0;
  bool ended_ = false;
  std::deque<Block> pending_;
  base::Crew crew_;  // Last, since its tasks use the detectors.
};

}  // namespace harken::pipeline
