#pragma once

#include <map>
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

  // How many of `waiting` clips to pass to `run`. Padding would cost as much as a real clip.
  [[nodiscard]] int batch_for(int waiting) const;
  // Returns when the slots are ready for any queue.
  void run(std::span<const Clip> clips);
  [[nodiscard]] kernels::Program record(int batch, bool folded = false) const;

 private:
  const kernels::Executable& program(int batch, bool folded);

  kernels::Device device_;
  const NetworkWeights& weights_;
  AudioMemory& memory_;
  int max_batch_;
  runtime::Profile* profile_;
  kernels::Tensor samples_;
  kernels::Tensor slots_;
  std::vector<size_t> filled_;  // For each row of samples_, where its zeros begin.
  kernels::Arena arena_;
  std::map<std::pair<int, bool>, kernels::Executable> programs_;
  kernels::Queue queue_;
};

}  // namespace harken::whisper
