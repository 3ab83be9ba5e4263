// Microphones, through PortAudio, which is loaded on first use.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace harken {

struct MicrophoneInfo {
  std::string name;
  bool is_default = false;
};

std::vector<MicrophoneInfo> list_microphones();

// Records from the moment that it is made, into a queue that never drops a sample.
class Microphone {
 public:
  // `name` is part of a listed name, in any letter case; empty for the default.
  explicit Microphone(const std::string& name = {});
  Microphone(const Microphone&) = delete;
  Microphone& operator=(const Microphone&) = delete;
  ~Microphone();

  [[nodiscard]] const std::string& name() const;
  // Waits a few hundredths of a second, and gives the mono samples at `sample_rate` since the last
  // call. While the device is unplugged it gives silence and keeps trying to open it again.
  std::vector<float> read();
  [[nodiscard]] bool connected() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace harken
