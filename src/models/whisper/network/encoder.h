#pragma once

#include <map>
#include <optional>
#include <span>
#include <utility>

#include "harken/audio_input.h"
#include "models/whisper/network/audio_memory.h"
#include "models/whisper/network/weights.h"
#include "runtime/profile.h"

namespace harken::whisper {

inline constexpr int clip_samples = 30 * sample_rate;

struct Clip {
  std::span<const float> samples;  // At most clip_samples; the rest is silence.
  int slot = 0;
  bool greedy = false;  // Whether it will be decoded by one row at a time.
};

// Turns clips into slots of a memory, with one recorded program for each batch size.
class Encoder {
 public:
  Encoder(kernels::Device device, const NetworkWeights& weights, AudioMemory& memory, int max_batch,
          runtime::Profile* profile = nullptr);

  // How many of `waiting` clips to pass to `run`. Padding would cost as much as a real clip. They
  // may fill several `passes`, of which only the first waits for its samples to reach the device.
  [[nodiscard]] int batch_for(int waiting, int passes = 1) const;
  // Returns when the slots are ready for any queue.
  void run(std::span<const Clip> clips);
  [[nodiscard]] kernels::Program record(int batch, bool folded = false) const;

 private:
  struct Samples {
    kernels::Tensor rows;
    std::vector<size_t> filled;  // For each row, where its zeros begin.

    Samples(const kernels::Device& device, int clips);
    void write(kernels::Queue& queue, std::span<const Clip> clips);
  };
  // Where the next pass's samples go meanwhile.
  struct Inbox {
    Samples samples;
    kernels::Executable take;
    kernels::Queue queue;
  };

  void send_ahead(std::span<const Clip> clips);
  void start_pass(std::span<const Clip> clips);
  const kernels::Executable& program(int batch, bool folded);

  kernels::Device device_;
  const NetworkWeights& weights_;
  AudioMemory& memory_;
  int max_batch_;
  runtime::Profile* profile_;
  Samples samples_;
  kernels::Tensor slots_;
  std::optional<Inbox> inbox_;  // Made on first use.
  kernels::Arena arena_;
  std::map<std::pair<int, bool>, kernels::Executable> programs_;
  kernels::Queue queue_;
};

}  // namespace harken::whisper
