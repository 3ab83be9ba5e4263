// Transcribes files and folders into files, as the command does and with the same journals. A run
// that is repeated skips what is finished, and goes on within a recording from where it stopped.
// docs/cli.md says where outputs go and what counts as done.
#pragma once

#include <cstdint>

#include "harken/delivery.h"
#include "harken/engine.h"

namespace harken::archive {

struct Request {
  std::vector<std::filesystem::path> inputs;  // Files and folders; "-" is standard input.
  EngineOptions engine;  // Work counts as finished only for the same `model` and `weights`.
  TranscribeOptions transcribe;
  Outputs outputs;
};

inline constexpr const char* no_speech = "no speech was heard";

// What became of one recording, or of an input that could not be read.
struct Result {
  enum class Status { done, skipped, failed };

  std::string name;  // Its path from the input that led to it, or "standard input".
  Status status = Status::done;
  std::vector<std::filesystem::path> written;  // By this run. One that failed may have some.
  std::string taken_name;  // Its outputs' usual stem, if they had to take another.
  std::string doubt;       // Its first warning or `no_speech`, also when it is skipped.
  std::string error;       // Why it failed, after its name.
};

// How far a run has come with the recordings that were not skipped.
struct Tally {
  size_t files = 0;
  size_t finished = 0;
  std::optional<double> fraction;  // By their sizes, which streams do not have.
  double audio_seconds = 0;        // Without what an earlier run had done.
};

// The callbacks are called one at a time, from any of the run's threads. Only `on_text` may throw.
struct RunObserver {
  std::function<void(const Result&)> on_result;
  std::function<void(const Tally&)> on_progress;
  std::function<void(const std::string&)> on_warning;
  std::function<void(const std::string&)> on_note;  // Such as "Resuming x.mp3 at 1:30".
  // For a lone recording. With this the text comes here as it is found, in the first format, and
  // nothing is written, skipped or resumed.
  std::function<void(const std::string&)> on_text;
  // When this becomes true a call soon returns, or throws ErrorCode::cancelled. The recordings that
  // are left get no result.
  const std::atomic<bool>* cancel = nullptr;
};

struct Summary {
  size_t done = 0;
  size_t skipped = 0;
  size_t failed = 0;
  size_t ignored = 0;      // Files in folders that are neither audio nor video.
  bool halted = false;     // No device was left, so the other recordings were not begun.
  bool resumable = false;  // A repeated run can go on from this one, as it cannot for streams.
};

// It takes two steps, so that a finished folder costs no model:
//
//   Run run(request);
//   if (run.has_work()) run.transcribe(Engine(request.engine));
//
// A recording that fails gets a result, and the others go on. What would fail them all is thrown.
// Several runs, in any processes, may work on one folder at once.
class Run {
 public:
  // Finds the recordings, and gives the results of those that are finished or cannot be read.
  explicit Run(Request request, RunObserver observer = {});
  ~Run();

  [[nodiscard]] bool has_work() const;
  // Does the rest, as many at once as keep the devices busy. The journal takes `engine` to hold the
  // model and weights of the request.
  void transcribe(const Engine& engine);
  [[nodiscard]] Summary summary() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

// For callers that keep their own record of what is finished: a run's walk, and its way of telling
// recordings apart.

// The recordings in and below a folder, by name. What cannot be read gets a failed result.
std::vector<std::filesystem::path> find_recordings(const std::filesystem::path& folder,
                                                   const RunObserver& observer = {});

// What is remembered of a recording. A digest that is not known is 0.
struct Identity {
  std::string stamp;    // Its size and time. Empty for a stream.
  uint64_t sample = 0;  // A digest of pieces from all over it.
  uint64_t whole = 0;   // Tells a copy from a small edit that the pieces miss.

  bool operator==(const Identity&) const = default;
};

// The file's identity now, or nothing if it is not the recording that is `known`. It reads 1 MiB,
// and all of a file of up to 256 MiB unless the stamp is the known one. Throws ErrorCode::io.
std::optional<Identity> identify(const std::filesystem::path& file,
                                 const std::optional<Identity>& known = {});

}  // namespace harken::archive
