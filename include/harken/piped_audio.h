// Audio on standard input, as soon as it arrives.
#pragma once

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
  explicit PipedAudio(std::function<void(const std::string&)> on_warning);
  ~PipedAudio();

  // The mono samples at `sample_rate` that have arrived, after a short wait; nothing at the end.
  std::optional<std::vector<float>> read();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace harken
