#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace harken {

enum class Weights { automatic, f32, f16, int8, int4, fp8 };
enum class Task { transcribe, translate };

struct Download {
  std::string file;
  uint64_t done = 0;
  uint64_t total = 0;
  std::string model;        // Set when an engine is fetching it.
  bool is_default = false;  // The user did not name that model.
};

// Called as bytes arrive; returning false cancels the download.
using DownloadObserver = std::function<bool(const Download&)>;

inline constexpr int max_beam_size = 15;

struct SearchOptions {
  int beam_size = 5;  // 1 is greedy.
  double patience = 1;
  int best_of = 5;  // Candidates at temperatures above zero.
  std::optional<double> length_penalty;
  // Tried in turn until a window passes the thresholds.
  std::vector<double> temperatures{0.0, 0.2, 0.4, 0.6, 0.8, 1.0};
  std::optional<double> compression_ratio_threshold = 2.4;
  std::optional<double> logprob_threshold = -1.0;
  std::optional<double> no_speech_threshold = 0.6;
  uint64_t seed = 0;
  bool timestamps = true;
  // Ids of tokens that are never chosen. -1 stands for the model's own list of non-speech symbols.
  std::vector<int> suppress_tokens{-1};
};

// Where a job with the same input and options got to. The fields are those of its last Progress.
struct ResumePoint {
  double position = 0;
  std::string language;
  std::vector<int> context;
};

inline constexpr int most_speakers = 64;

// A voice with a name.
struct KnownSpeaker {
  std::string name;
  // The bytes of a media file in which this person speaks the most. Its first minute is heard.
  std::shared_ptr<const std::string> sample;
};

struct TranscribeOptions {
  // A code or an English name. Empty detects it; "multi" follows switches, and so does a list
  // such as "de,en", among its own languages only.
  std::string language;
  Task task = Task::transcribe;
  SearchOptions search;
  std::string prompt;    // Context for the start.
  std::string hotwords;  // Names for every window.
  bool word_timestamps = false;

  bool vad = true;
  double vad_threshold = 0.5;
  bool sequential = false;                 // The reference algorithm, with no speech detector.
  bool condition_on_previous_text = true;  // In sequential mode.

  double start = 0;
  std::optional<double> end;
  std::optional<int> track;    // Without it, the one that suits `language` and the file's flags.
  std::optional<int> channel;  // Without it, those that hold the speech are mixed.
  bool speakers_by_channel = false;
  bool urgent = false;  // Goes ahead of other callers' work.
  // So does a recording that ends within this many seconds. They are read before any is decoded.
  double urgent_within = 0;
  std::optional<ResumePoint> resume;
  // The parts to hear, as start, end, start and so on. Without its end, the last takes the rest.
  std::vector<double> clip_timestamps{0.0};
  bool token_timestamps = false;  // With `word_timestamps`, fills Word::tokens.

  // Labels speakers by how they sound. Each of the three after it implies it.
  bool speakers_by_voice = false;
  std::optional<int> min_speakers;
  std::optional<int> max_speakers;
  std::vector<KnownSpeaker> known_speakers;

  [[nodiscard]] bool wants_voices() const {
    return speakers_by_voice || min_speakers || max_speakers || !known_speakers.empty();
  }
};

struct EngineOptions {
  // A name, a Hugging Face id, a folder, a file or "synthetic:NAME"; or two of those as "A+B",
  // where B does what A cannot. Empty takes HARKEN_MODEL, or else what suits the device and `task`.
  std::string model;
  std::string device = "auto";  // Also "all" or a comma list.
  Weights weights = Weights::automatic;
  Task task = Task::transcribe;
  int threads = 0;        // Of the CPU back end; 0 for every core.
  int batch = 0;          // Windows in flight on each device; 0 to suit the device.
  int beam_size = 5;      // The usual one, for sizing caches. Wider searches run fewer at a time.
  size_t max_memory = 0;  // Bytes on each device; 0 for most of what is free.
  bool profile = false;   // Times every kernel, which slows a GPU down.
  DownloadObserver on_download;  // Used only while the engine is being constructed.
  // The second model of a pair is otherwise fetched when a job first needs it. That download is
  // reported to `on_later_download`, on a thread of its own.
  bool loads_both = false;
  DownloadObserver on_later_download;
  // The options of every job, if they are known, so that a default model is not fetched in vain.
  std::optional<TranscribeOptions> only_for;
  // The files of the two networks that tell voices apart. Empty takes HARKEN_SPEAKER_MODEL and
  // HARKEN_SEGMENTATION_MODEL, or else they are downloaded when a job first needs them.
  std::string speaker_model;
  std::string segmentation_model;
};

}  // namespace harken
