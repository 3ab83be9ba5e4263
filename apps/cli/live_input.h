// Where `harken live` gets its audio: a microphone, or standard input.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "flags.h"
#include "harken/microphone.h"
#include "harken/piped_audio.h"

namespace harken::cli {

struct LiveInputSettings {
  std::string microphone;
  bool from_standard_input = false;
  bool list_microphones = false;
};

void add_live_input_flags(Flags& flags, LiveInputSettings& settings);

void print_microphones();

class LiveInput {
 public:
  // A microphone records from now on.
  explicit LiveInput(const LiveInputSettings& settings);

  // Tells the user that their words are now heard.
  void announce() const;
  // The 16 kHz mono samples that have arrived, after a short wait; nothing at the input's end.
  std::optional<std::vector<float>> read();

 private:
  std::optional<Microphone> microphone_;
  std::optional<PipedAudio> piped_;
};

}  // namespace harken::cli
