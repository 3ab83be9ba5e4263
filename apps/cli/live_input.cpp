#include "live_input.h"

#include "terminal.h"

namespace harken::cli {
namespace {

std::vector<float> listen(Microphone& microphone) {
  const bool was_connected = microphone.connected();
  std::vector<float> samples = microphone.read();
  if (was_connected && !microphone.connected())
    warn(microphone.name() + " is gone; waiting for it");
  if (!was_connected && microphone.connected()) note("Listening to " + microphone.name());
  return samples;
}

}  // namespace

void add_live_input_flags(Flags& flags, LiveInputSettings& settings) {
  flags.heading("Microphone");
  flags.text("--mic,--microphone", "NAME", "Part of its name (default: the system's)",
             settings.microphone);
  flags.toggle("--list-mics,--list-microphones", "List them and stop", settings.list_microphones);
}

void print_microphones() {
  const std::vector<MicrophoneInfo> microphones = list_microphones();
  if (microphones.empty()) note("There is no microphone.");
  for (const MicrophoneInfo& microphone : microphones) {
    print(microphone.name + (microphone.is_default ? " (default)\n" : "\n"));
  }
}

LiveInput::LiveInput(const LiveInputSettings& settings) {
  if (settings.from_standard_input) {
    piped_.emplace([](const std::string& warning) { warn(warning); });
  } else {
    microphone_.emplace(settings.microphone);
  }
}

void LiveInput::announce() const {
  if (microphone_) note("Listening to " + microphone_->name() + "; Ctrl-C stops.");
}

std::optional<std::vector<float>> LiveInput::read() {
  return microphone_ ? listen(*microphone_) : piped_->read();
}

}  // namespace harken::cli
