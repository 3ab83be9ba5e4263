#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harken/audio_input.h"
#include "harken/error.h"
#include "harken/options.h"
#include "harken/transcript.h"

namespace harken {

struct Progress {
  // Every segment that starts before this time has been reported, and no other.
  // TranscribeOptions::resume goes on from there.
  double position = 0;
  std::optional<double> duration;  // An estimate, where the input gives one.
  std::string language;
  std::vector<int> context;  // In sequential mode, the tokens that prompt the next window.
};

// The callbacks run on the thread that called Engine::transcribe.
struct Observer {
  std::function<void(const Segment&)> on_segment;
  std::function<void(const Progress&)> on_progress;
  std::function<void(const std::string&)> on_warning;
  // When this becomes true the call soon throws ErrorCode::cancelled.
  const std::atomic<bool>* cancel = nullptr;
  // False leaves Transcript::segments empty, so that memory does not grow with the text.
  bool keep_segments = true;
};

// The sizes of a model's network. Those that it does not state are 0.
struct ModelShape {
  int width = 0;
  int heads = 0;
  int encoder_layers = 0;
  int decoder_layers = 0;
  int mel_bins = 0;
  int vocabulary = 0;
};

struct EngineInfo {
  std::string model;
  std::string weights;  // "f16", "int8"
  std::string device;   // Ids and names, fit to print.
  bool multilingual = true;
  bool translates = true;
  int batch = 1;                       // Windows in flight, over all devices.
  std::vector<std::string> warnings;   // From opening the devices.
  std::vector<std::string> languages;  // The codes that the model takes.
  ModelShape shape;
};

// A line of the profile: a stage, or with `kernel` set, one kernel within it.
struct ProfileRow {
  std::string stage;
  std::string kernel;
  size_t calls = 0;
  double seconds = 0;
  double flops = 0;
  double bytes = 0;
};

struct BenchOptions {
  int tokens = 100;  // Steps a window.
  int beam_size = 1;
  int rounds = 3;  // After one to warm up; figures are medians.
};

struct BenchResult {
  double encode_ms = 0;  // Per window.
  double step_ms = 0;    // For the whole batch.
  double x_realtime = 0;
  double device_memory_mb = 0;
};

// A model loaded on one or more devices.
class Engine {
 public:
  explicit Engine(const EngineOptions& options = {});
  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;
  ~Engine();

  [[nodiscard]] const EngineInfo& info() const;

  // Throws what `transcribe` would throw for these options, without any audio.
  void check(const TranscribeOptions& options) const;

  // Blocks until done. Call it from many threads at once: their windows share batches, and each
  // call decodes its own audio, so `concurrency()` calls keep the devices busy.
  Transcript transcribe(const AudioInput& input, const TranscribeOptions& options = {},
                        const Observer& observer = {}) const;
  [[nodiscard]] int concurrency() const;

  // Runs full batches of noise through the scheduler.
  [[nodiscard]] BenchResult bench(const BenchOptions& options) const;
  // Totals so far; empty without EngineOptions::profile.
  [[nodiscard]] std::vector<ProfileRow> profile() const;

  struct Core;
  [[nodiscard]] Core& core() const { return *core_; }

 private:
  std::unique_ptr<Core> core_;
};

}  // namespace harken
