// Audio on standard input, as soon as it arrives.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace harken {

// WAV, or any format that can be read without seeking. What opens like none is taken for 16-bit
// little-endian mono at `sample_rate`.
class PipedAudio {
 public:
  // Waiting ends when `stop` becomes true.
  PipedAudio(const std::atomic<bool>& stop, std::function<void(const std::string&)> on_warning);
  ~PipedAudio();

  // Waits for more mono samples at `sample_rate`. Gives nothing at the end, or once stopped.
  std::optional<std::vector<float>> read();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace harken
