#pragma once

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
  // Reads one more block of audio, which may complete some windows.
  void read();
  [[nodiscard]] bool ended() const { return ended_; }
  // No window still to be taken starts before this time.
  [[nodiscard]] double frontier() const;

 private:
  struct Channel {
    std::unique_ptr<audio::SpeechDetector> detector;
    Cutter cutter;
  };

  void open_channels(size_t count);

  Job& job_;
  std::vector<Channel> channels_;
  BleedFilter bleed_;
  int64_t frames_ = 0;
  bool ended_ = false;
};

}  // namespace harken::pipeline
