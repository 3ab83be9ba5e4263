#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "audio/block.h"
#include "audio/speech_detector.h"
#include "base/bell.h"
#include "harken/audio_input.h"

namespace harken::audio {

struct ReadOptions {
  double start = 0;
  std::optional<double> end;
  std::optional<int> track;
  std::optional<int> channel;
  bool separate_channels = false;  // Otherwise they are mixed into one.
  std::string language;            // A code, by which a track is chosen.
  double patience = 60;            // Seconds of reading without audio, after which it is given up.
  std::optional<int> helpers;      // Threads that decode ahead. By default, as many as are spare.
  // While recordings fill the cores, `read` itself decodes one that has no pipe to wait for. Then
  // only this flag can interrupt it.
  bool may_use_caller = false;
  const std::atomic<bool>* cancel = nullptr;
};

// All blocks but the last have this many samples, a whole number of the detector's frames.
inline constexpr size_t block_samples = 65536;

// Finite samples at `sample_rate`. Each block follows the last, the first at ReadOptions::start.
struct AudioBlock {
  Channels channels;
  std::vector<std::string> warnings;
  // An estimate of the recording's length, if there is one. In the last block it is exact, unless
  // reading stopped at ReadOptions::end.
  std::optional<double> duration;
  bool incomplete = false;  // As in Transcript.
  bool last = false;
};

// Reads any input in constant memory, a little ahead of the caller, on threads of its own.
class AudioReader {
 public:
  // Detectors judge which channels to mix. `bell` rings whenever the reader becomes ready.
  AudioReader(const AudioInput& input, const ReadOptions& options, MakeDetector make_detector,
              base::Bell* bell = nullptr);
  ~AudioReader();

  // Whether `read` would wait for no other thread, after waiting up to this long for that.
  [[nodiscard]] bool ready(double seconds = 0) const;
  // Whether `read` is now left to do the decoding.
  [[nodiscard]] bool uses_caller() const;
  // Not to be called after the last block. Errors start with the input's name.
  AudioBlock read(const std::atomic<bool>* cancel = nullptr);

 private:
  struct Stages;
  std::unique_ptr<Stages> stages_;
};

}  // namespace harken::audio
