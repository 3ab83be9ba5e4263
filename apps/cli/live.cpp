// harken live
#include <fmt/core.h>

#include "engine_flags.h"
#include "harken/console.h"
#include "harken/daemon.h"
#include "harken/microphone.h"
#include "live_outputs.h"
#include "server/pcm.h"
#include "settings.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

struct LiveSettings {
  EngineOptions engine{.batch = 1};  // One stream needs no more, and a game may need the memory.
  LiveOptions live;
  LiveOutputSettings output;
  std::string microphone;
  bool from_standard_input = false;
  bool list = false;
};

// "9000", "host:9000" or "[::1]:9000"
Endpoint parse_endpoint(const std::string& typed, int least_port) {
  const size_t colon = typed.rfind(':');
  Endpoint endpoint{
      .port = static_cast<int>(parse_integer(typed.substr(colon + 1), least_port, 65535))};
  if (colon == std::string::npos) return endpoint;
  std::string host = trimmed(typed.substr(0, colon));
  std::erase_if(host, [](char c) { return c == '[' || c == ']'; });
  if (!host.empty()) endpoint.host = host;
  return endpoint;
}

void add_live_output_flags(Flags& flags, LiveSettings& settings) {
  LiveOutputSettings& output = settings.output;
  flags.heading("Output");
  flags.value("-f,--output-format", "FORMAT",
              "Of standard output: txt, json (a line an event), srt or vtt",
              [&](const std::string& typed) { output.format = parse_format(typed); });
  flags.value("--file", "FILE", "Also write this .txt, .srt or .vtt file; may be repeated",
              [&](const std::string& typed) { output.files.push_back(typed_path(typed)); });
  flags.toggle("--overwrite", "Replace such a file if it exists", output.overwrite);
  flags.value("--osc", "HOST:PORT", "Also write in VRChat's chat box, at 127.0.0.1:9000",
              [&](const std::string& typed) { output.osc = parse_endpoint(typed, 1); });
  flags.value("--captions", "[HOST:]PORT", "Also serve a transparent page for OBS",
              [&](const std::string& typed) { output.page = parse_endpoint(typed, 0); });
  flags.toggle("--no-previews", "Give only final text, for less work",
               [&](bool on) { settings.live.previews = !on; });
}

LiveSettings parse_live_settings(Arguments arguments) {
  LiveSettings settings;
  LiveOptions& live = settings.live;
  TranscribeOptions speech;
  Flags flags("live [OPTIONS] [-]",
              "Captions a microphone, or with -, 16 kHz mono s16le on standard input.",
              "Example:\n  harken live --mic headset --file talk.srt --captions 8080");
  flags.heading("Model and device");
  add_engine_flags(flags, settings.engine);
  flags.heading("Microphone");
  flags.text("--mic,--microphone", "NAME", "Part of its name (default: the system's)",
             settings.microphone);
  flags.toggle("--list-mics,--list-microphones", "List them and stop", settings.list);
  add_speech_flags(flags, speech);
  flags.count("--beam-size", "Beams for final text (5)", live.search.beam_size, 1, max_beam_size);
  flags.value("--vad-threshold", "P", "How sure the speech detector must be, 0 to 1 (0.5)",
              [&](const std::string& typed) { live.vad_threshold = parse_number(typed, 0, 1); });
  add_live_output_flags(flags, settings);

  const std::vector<std::string> inputs = flags.parse(arguments);
  settings.from_standard_input = inputs == std::vector<std::string>{"-"};
  if (!inputs.empty() && !settings.from_standard_input) {
    usage_error("live takes a microphone or -; for a recording, run 'harken FILE'");
  }
  live.language = speech.language;
  live.prompt = speech.prompt;
  live.hotwords = speech.hotwords;
  settings.engine.task = live.task = speech.task;
  settings.engine.beam_size = live.search.beam_size;
  return settings;
}

int print_microphones() {
  const std::vector<MicrophoneInfo> microphones = list_microphones();
  if (microphones.empty()) note("There is no microphone.");
  for (const MicrophoneInfo& microphone : microphones) {
    print(microphone.name + (microphone.is_default ? " (default)\n" : "\n"));
  }
  return success_status;
}

std::vector<float> listen(Microphone& microphone) {
  const bool was_connected = microphone.connected();
  std::vector<float> samples = microphone.read();
  if (was_connected && !microphone.connected())
    warn(microphone.name() + " is gone; waiting for it");
  if (!was_connected && microphone.connected()) note("Listening to " + microphone.name());
  return samples;
}

}  // namespace

int run_live(Arguments arguments) {
  const LiveSettings settings = parse_live_settings(arguments);
  if (settings.list) return print_microphones();
  check_live_files(settings.output);
  // It records while the model loads, and a missing one is reported before any download.
  std::optional<Microphone> microphone;
  if (!settings.from_standard_input) microphone.emplace(settings.microphone);

  const Engine engine = open_engine(settings.engine);
  std::optional<LiveOutputs> outputs;
  std::optional<LiveStream> stream(std::in_place, engine, settings.live,
                                   [&](const LiveEvent& event) { outputs->add(event); });
  outputs.emplace(settings.output);
  const std::atomic<bool>& stop = catch_stop_requests();
  if (microphone) note("Listening to " + microphone->name() + "; Ctrl-C stops.");

  double seconds = 0;
  try {
    for (server::PcmDecoder decoder; !stop;) {
      const auto bytes = microphone ? std::optional<std::string>("") : poll_standard_input();
      if (!bytes) break;
      const std::vector<float> samples = microphone ? listen(*microphone) : decoder.decode(*bytes);
      seconds += static_cast<double>(samples.size()) / sample_rate;
      stream->push(samples);
    }
    stream->finish();
  } catch (const Error&) {
    stream.reset();
    outputs->finish(seconds);
    throw;
  }
  outputs->finish(seconds);
  report_profile(engine);
  return stop ? interrupted_status : success_status;
}

}  // namespace harken::cli
