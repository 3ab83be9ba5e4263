// Transcription that does not block its caller.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "harken/engine.h"

namespace harken {

struct Warning {
  std::string text;
};

using JobEvent = std::variant<Segment, Progress, Warning, Download>;

struct JobUpdate {
  std::vector<JobEvent> events;  // In the order in which they happened.
  bool ended = false;            // No more will come, and `result` returns at once.
};

// What work reports through. Each callback queues an event, and `cancel` is the job's flag.
struct JobObserver : Observer {
  DownloadObserver on_download;
};

// Runs on a thread of its own from its construction. Its events wait in a bounded queue: while that
// is full the work pauses, so a slow reader costs time and not memory. Any thread may call these.
class BackgroundJob {
 public:
  using Work = std::function<Transcript(const JobObserver&)>;

  // The engine, and any span in `input`, outlive the job. Segments come only as events.
  BackgroundJob(const Engine& engine, AudioInput input, TranscribeOptions options = {});
  // Any other work, such as loading a model. It is destroyed with the job, and not on its thread.
  // `on_news` runs on that thread whenever `wait` has something, for one who waits on many jobs.
  explicit BackgroundJob(Work work, std::function<void()> on_news = {});
  BackgroundJob(const BackgroundJob&) = delete;
  BackgroundJob& operator=(const BackgroundJob&) = delete;
  ~BackgroundJob();  // Cancels, and waits for the end.

  // What has happened since the last call, after waiting up to this long for something to.
  JobUpdate wait(std::chrono::milliseconds longest);
  // The work soon ends with ErrorCode::cancelled, unless it finishes first.
  void cancel();
  // Waits for the end. Events that the queue has no room for are dropped from now on.
  void join();
  // Joins, and returns what the work returned or throws what it threw.
  Transcript result();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace harken
