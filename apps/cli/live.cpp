// harken live
#include <fmt/core.h>

#include "access_flags.h"
#include "base/signals.h"
#include "engine_flags.h"
#include "harken/microphone.h"
#include "harken/piped_audio.h"
#include "live_outputs.h"
#include "option_flags.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

struct LiveSettings {
  EngineOptions engine{.batch = 1};  // One stream needs no more, and a game may need the memory.
  LiveOptions live;
  LiveOutputSettings output;
  std::vector<fs::path> files;
  bool overwrite = false;
  std::string microphone;
  bool list_microphones = false;
  std::optional<Endpoint> captions;
  AccessSettings access;  // To the captions.
};

void add_live_output_flags(Flags& flags, LiveSettings& settings) {
  LiveOutputSettings& output = settings.output;
  flags.heading("Output");
  flags.value("-f,--output-format", "FORMAT",
              "Of standard output: txt, json (a line an event), srt or vtt",
              [&](const std::string& typed) { output.format = parse_format(typed); });
  flags.value("--file", "FILE", "Also write this .txt, .srt or .vtt file; may be repeated",
              [&](const std::string& typed) { settings.files.push_back(typed_path(typed)); });
  flags.toggle("--overwrite", "Replace such a file if it exists, rather than take another name",
               settings.overwrite);
  flags.value("--osc", "HOST:PORT", "Also write in VRChat's chat box, at 127.0.0.1:9000",
              [&](const std::string& typed) { output.osc = parse_endpoint(typed, 1); });
  flags.value("--captions", "[HOST:]PORT", "Also serve a transparent page for OBS",
              [&](const std::string& typed) { settings.captions = parse_endpoint(typed, 0); });
  add_access_flags(flags, settings.access);
  add_option(flags, find(options::table(settings.live), "previews"));
}

LiveSettings parse_live_settings(Arguments arguments) {
  LiveSettings settings;
  LiveOptions& live = settings.live;
  const options::Table rows = options::table(live);
  Flags flags("live [OPTIONS] [-]",
              "Captions a microphone, or with -, WAV or raw 16 kHz mono s16le on standard input.",
              "Example:\n  harken live --mic headset --file talk.srt --captions 8080");
  flags.heading("Model and device");
  add_engine_flags(flags, settings.engine);
  flags.heading("Microphone");
  flags.text("--mic,--microphone", "NAME", "Part of its name (default: the system's)",
             settings.microphone);
  flags.toggle("--list-mics,--list-microphones", "List them and stop", settings.list_microphones);
  add_speech_flags(flags, rows);
  add_option(flags, find(rows, "beam_size"));
  add_option(flags, find(rows, "vad_threshold"));
  add_live_output_flags(flags, settings);

  const std::vector<std::string> inputs = flags.parse(arguments);
  settings.output.of_standard_input = inputs == std::vector<std::string>{"-"};
  if (!inputs.empty() && !settings.output.of_standard_input) {
    usage_error("live takes a microphone or -; for a recording, run 'harken FILE'");
  }
  for (const fs::path& path : settings.files) {
    live_file_format(path);
    settings.output.files.emplace_back(path, settings.overwrite);
  }
  settings.engine.task = live.task;
  settings.engine.beam_size = live.search.beam_size;
  return settings;
}

void print_microphones() {
  const std::vector<MicrophoneInfo> microphones = list_microphones();
  if (microphones.empty()) note("There is no microphone.");
  for (const MicrophoneInfo& microphone : microphones) {
    print(microphone.name + (microphone.is_default ? " (default)\n" : "\n"));
  }
}

// The 16 kHz mono samples that have arrived, after a short wait.
std::vector<float> listen(Microphone& microphone) {
  const bool was_connected = microphone.connected();
  std::vector<float> samples = microphone.read();
  if (was_connected && !microphone.connected())
    warn(microphone.name() + " is gone; waiting for it");
  if (!was_connected && microphone.connected()) note("Listening to " + microphone.name());
  return samples;
}

// The page that --captions serves, or null without it.
std::unique_ptr<server::CaptionPage> serve_captions(const LiveSettings& settings) {
  if (!settings.captions) return nullptr;
  const auto& [host, port] = *settings.captions;
  demand_key(settings.access, host);
  server::AccessOptions access = settings.access.options;
  access.hosts.push_back(host);
  auto page = std::make_unique<server::CaptionPage>(host, port, access);
  note(fmt::format("Captions for OBS on http://{}{}", address_text(host, page->port()),
                   access.api_key.empty() ? "" : "/#key=KEY"));
  return page;
}

}  // namespace

int run_live(Arguments arguments) {
  const LiveSettings settings = parse_live_settings(arguments);
  if (settings.list_microphones) {
    print_microphones();
    return success_status;
  }
  // A microphone records while the model loads, and a missing one is reported before any download.
  // So is a port that is in use.
  std::optional<PipedAudio> piped;
  std::optional<Microphone> microphone;
  if (settings.output.of_standard_input) {
    piped.emplace(warn);
  } else {
    microphone.emplace(settings.microphone);
  }
  const std::unique_ptr<server::CaptionPage> captions = serve_captions(settings);

  EngineOptions loading = settings.engine;
  loading.only_for = options::for_recording(settings.live);
  const Engine engine = open_engine(loading);
  stop_if_interrupted();
  std::optional<LiveOutputs> outputs;
  std::optional<LiveStream> stream(std::in_place, engine, settings.live,
                                   [&](const LiveEvent& event) {
                                     if (captions) captions->add(event);
                                     outputs->add(event);
                                   });
  outputs.emplace(settings.output);
  if (microphone) note("Listening to " + microphone->name() + "; Ctrl-C stops.");

  std::atomic<double> seconds = 0;
  const base::ExitGuard guard(base::ExitGuard::When::on_second_request,
                              [&] { outputs->finish_files(seconds); });
  try {
    while (!interrupted() && !outputs->failed()) {
      const std::optional<std::vector<float>> samples =
          microphone ? listen(*microphone) : piped->read();
      if (!samples) break;
      seconds = seconds + static_cast<double>(samples->size()) / sample_rate;
      stream->push(*samples);
    }
    stream->finish();
  } catch (const Error&) {
    stream.reset();
    outputs->finish(seconds);
    throw;
  }
  outputs->finish(seconds);
  report_profile(engine);
  return interrupted() ? base::interrupted_status() : success_status;
}

}  // namespace harken::cli
