// Passes a recording through both speaker networks, and keeps what they say in about 1.5 KB a
// second.
//
// Windows overlap by half, and each owns the frames in its middle. The speech that one person has
// to themselves in those frames is cut into clips, so every moment is embedded about once.
#pragma once

#include <array>
#include <deque>
#include <functional>

#include "pipeline/voices/clusters.h"
#include "runtime/voices.h"

namespace harken::pipeline::voices {

inline constexpr double frame_seconds = 1.0 * runtime::segmentation::frame_samples / sample_rate;

// One window's view of who speaks when. Its three speakers are its own.
struct Opinion {
  // Probabilities, out of 255.
  struct Frame {
    std::array<uint8_t, runtime::segmentation::speakers> speaks;
    uint8_t anyone, two;
  };

  int64_t first = 0;  // Among the recording's frames.
  std::vector<Frame> frames;
};

struct Evidence {
  std::deque<Opinion> opinions;  // In order.
  std::deque<Clip> clips;
  // For each frame, the part that stands for it, counted through all the clips, or -1.
  std::deque<int32_t> part_at;
  double seconds = 0;
};

// A frame that one speaker has alone.
struct Solo {
  int64_t frame = 0;
  float probability = 0;
};

class Listener {
 public:
  // `attend` is called many times a second during any wait, and gives up by throwing.
  Listener(runtime::VoiceNetworks& networks, std::function<void()> attend)
      : networks_(networks), attend_(std::move(attend)) {}

  void add(std::span<const float> samples);
  Evidence finish();

 private:
  // Work of one kind, which is gathered into batches and collected in order.
  struct Line {
    std::vector<std::shared_ptr<runtime::Work>> gathered;
    std::deque<std::pair<std::shared_ptr<runtime::Work>, runtime::Ticket>> sent;
  };

  void add_window(int64_t first);
  void gather(Line& line, runtime::VoiceTask task, std::vector<float> samples);
  void send(Line& line);
  std::vector<float> collect(Line& line);
  void collect_window(bool last);
  void collect_clip();
  void cut_clips(std::span<const Solo> alone, int64_t own_end);
  void add_clip(std::span<const Solo> alone, int64_t from, int64_t to);
  [[nodiscard]] std::span<const float> held(int64_t first, int64_t count) const;

  runtime::VoiceNetworks& networks_;
  std::function<void()> attend_;
  std::shared_ptr<base::Bell> bell_ = std::make_shared<base::Bell>();
  Line windows_, clips_;
  std::deque<int64_t> firsts_;  // Of the windows that have not been collected.
  std::vector<float> samples_;
  int64_t dropped_ = 0;      // The samples before those.
  int64_t next_window_ = 0;  // Its first frame.
  int64_t owned_until_ = 0;
  size_t embedded_ = 0;
  Evidence evidence_;
};

}  // namespace harken::pipeline::voices
