#pragma once

#include <deque>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "audio/speech_detector.h"
#include "pipeline/activity.h"
#include "pipeline/bleed.h"
#include "pipeline/cutter.h"
#include "pipeline/job.h"

namespace harken::pipeline {

struct SpokenWindow {
  Window audio;
  std::string speaker;  // Empty unless speakers are labelled.
  std::optional<Activity> activity;
};

// A job's audio as windows of speech, from one channel for each speaker.
class WindowSource {
 public:
  explicit WindowSource(Job& job) : job_(job) {}

  // The earliest window that is ready.
  std::optional<SpokenWindow> take();
  // Whether `read` would not have to wait for audio.
  [[nodiscard]] bool ready() const { return !pending_.empty() || job_.may_read(); }
  // Takes in one more block of audio, which may complete some windows. Where there are spare cores,
  // they look for speech in the next few blocks meanwhile, and cut them.
  void read();
  [[nodiscard]] bool ended() const { return ended_; }
  // No window still to be taken starts before this time.
  [[nodiscard]] double frontier() const;

 private:
  // What one block of one channel gave.
  struct Cut {
    std::vector<SpokenWindow> windows;
    std::vector<Span> skipped;
    double frontier = 0;
  };

  struct Channel {
    std::unique_ptr<audio::SpeechDetector> detector;
    Cutter cutter;               // The crew's tasks have it, one after another.
    std::future<void> last_cut;  // Ready once the latest of them has let go of it.
    std::deque<SpokenWindow> windows;
    double cut_up_to = 0;

    [[nodiscard]] double frontier() const {
      return windows.empty() ? cut_up_to : windows.front().audio.on_clock().start;
    }
  };

  struct Block {
    std::vector<std::future<Cut>> channels;
    bool last = false;
  };

  void open_channels(size_t count);
  void start_block(int helpers);
  std::future<Cut> start_cut(Channel& channel, std::vector<float> samples, bool last, int helpers);

  Job& job_;
  std::deque<Channel> channels_;
  BleedFilter bleed_;
  int64_t frames_ = 0;
  bool ended_ = false;
  std::deque<Block> pending_;
  base::Crew crew_;  // Last, since its tasks use the channels.
};

}  // namespace harken::pipeline
