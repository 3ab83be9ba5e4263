#include "server/job.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "harken/background_job.h"
#include "server/large_index.h"

namespace harken::server {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr double short_recording_seconds = 60;

// Runs a job to its end, in two goes if the rota interrupts it.
class Run {
 public:
  Run(Service& service, const Socket& socket, Spool& upload, const UploadJob& job,
      JobClient& client)
      : service_(service),
        peer_(socket.peer()),
        client_(client),
        job_(job),
        options_(job.options),
        bytes_(upload.size()),
        file_(upload.close()) {
    options_.urgent_within = short_recording_seconds;
    // Voices are told apart before there is any progress that could show a recording to be too
    // long.
    const double past_limit = std::max(service.options.max_seconds, options_.start) + 1;
    if (options_.wants_voices())
      options_.end = std::min(options_.end.value_or(past_limit), past_limit);
    for (const std::string& warning : job.warnings) warn(warning);
  }

  // `abandoned` is the job's flag, which `stop` must follow.
  Transcript transcribe(const std::atomic<bool>& abandoned) {
    const auto throw_if_abandoned = [&] {
      if (abandoned) throw Disconnected();
    };
    const std::shared_ptr<LoadedModel> model = service_.models.acquire(job_.model);
    model->engine.check(options_);
    Rota::Turn turn(model->rota, bytes_, has_large_index(file_), stop);
    bool undetected = job_.detects;
    while (true) {
      turn.wait(throw_if_abandoned);
      throw_if_abandoned();  // Waiting has cleared `stop`.
      try {
        if (undetected) {
          const Detection found = detect_language(model->engine, file_, options_, &stop);
          undetected = false;
          client_.detected(found.guesses);
          if (!job_.transcribes)
            return {.language = found.guesses.empty() ? "" : found.guesses[0].first,
                    .duration = found.duration,
                    .warnings = warnings_};
        }
        Transcript summary = model->engine.transcribe(file_, options_, observer(turn));
        deliver();
        summary.warnings = warnings_;
        if (summary.language.empty()) summary.language = reached_.language;
        return summary;
      } catch (const Error& error) {
        if (error.code() != ErrorCode::cancelled || !stop) throw;
      }
      throw_if_abandoned();
      prepare_to_resume();
    }
  }

  [[nodiscard]] HttpError refusal(const std::exception& failure) const {
    const HttpError described = describe(failure);
    HttpError error(described.status, without_path(described.what()), described.param);
    error.warnings = warnings_;
    return error;
  }

  std::atomic<bool> stop = false;  // Ends the go that is under way.

 private:
  Observer observer(Rota::Turn& turn) {
    return {.on_segment = [this](const Segment& segment) { undelivered_.push_back(segment); },
            .on_progress =
                [this, &turn](const Progress& progress) {
                  check_duration(progress.position);
                  deliver();
                  turn.position = progress.position;
                  reached_.position = progress.position;
                  reached_.context = progress.context;
                  if (!progress.language.empty()) reached_.language = progress.language;
                  client_.advance(progress);
                },
            .on_warning = [this](const std::string& warning) { warn(warning); },
            .cancel = &stop,
            .keep_segments = false};
  }

  // Segments wait for the progress that covers them, so that a second go repeats none.
  void deliver() {
    for (Segment& segment : std::exchange(undelivered_, {})) {
      segment.id = segments_++;
      client_.add(segment);
    }
  }

  void prepare_to_resume() {
    service_.options.log(fmt::format("{} waits at {:.0f}s of its recording, to let others start",
                                     peer_, reached_.position));
    undelivered_.clear();
    options_.resume = {reached_.position, reached_.language, reached_.context};
    options_.urgent_within = 0;
  }

  void check_duration(double seconds) const {
    if (seconds <= service_.options.max_seconds) return;
    throw HttpError(
        413,
        fmt::format(
            "the recording is over the limit of {} seconds; split it, or raise --max-duration",
            service_.options.max_seconds),
        "file");
  }

  void warn(const std::string& given) {
    const std::string warning = without_path(given);
    if (std::ranges::find(warnings_, warning) != warnings_.end()) return;
    warnings_.push_back(warning);
    record_warning(service_, peer_, warning);
    client_.warn(warning);
  }

  // Messages name the file, and where it lies is none of the client's business.
  [[nodiscard]] std::string without_path(std::string message) const {
    const std::string path = base::path_text(file_);
    for (size_t at = 0; (at = message.find(path)) != std::string::npos;) {
      message.replace(at, path.size(), "the upload");
    }
    return message;
  }

  Service& service_;
  std::string peer_;
  JobClient& client_;
  const UploadJob& job_;
  TranscribeOptions options_;
  uint64_t bytes_;
  fs::path file_;

  Progress reached_;
  std::vector<Segment> undelivered_;
  int segments_ = 0;
  Warnings warnings_;
};

}  // namespace

Gate::Pass join_queue(Service& service) {
  Gate::Pass pass = service.uploads.try_enter();
  if (!pass) throw HttpError(429, "the server's queue is full; try again shortly");
  return pass;
}

Transcript run_job(Service& service, const Socket& socket, Spool& upload, const UploadJob& job,
                   JobClient& client) {
  Run run(service, socket, upload, job, client);
  // Text goes to the client's spool from the job's thread, and not as events through this one,
  // so that a slow reader never keeps a place in the rota.
  BackgroundJob work([&](const Observer& observer) { return run.transcribe(*observer.cancel); });
  try {
    while (!work.wait(50ms).ended) client.attend();
    Transcript summary = work.result();
    service.metrics.count_audio(summary.duration);
    return summary;
  } catch (const std::exception& failure) {
    work.cancel();
    run.stop = true;
    work.join();
    if (dynamic_cast<const Disconnected*>(&failure) != nullptr) throw;
    throw run.refusal(failure);
  }
}

}  // namespace harken::server
