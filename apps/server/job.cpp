#include "server/job.h"

#include <fmt/core.h>

#include <future>
#include <system_error>
#include <variant>

#include "harken/duration.h"
#include "server/mailbox.h"

namespace harken::server {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr double short_recording_seconds = 60;

struct Accepted {};
struct Ended {};
using News = std::variant<Accepted, Segment, Progress, Ended>;

void check_duration(const ServerOptions& options, double seconds) {
  if (seconds > options.max_seconds) {
    throw HttpError(
        413,
        fmt::format(
            "the recording is over the limit of {} seconds; split it, or raise --max-duration",
            options.max_seconds),
        "file");
  }
}

Transcript transcribe(Service& service, const fs::path& file, const Job& job, Mailbox<News>& news,
                      const std::atomic<bool>& cancel) {
  const auto pass_through = [&](Gate& gate) {
    Gate::Pass pass = gate.enter([&] { return cancel.load(); });
    if (!pass) throw Disconnected();
    return pass;
  };
  const auto model = service.models.acquire(job.model);
  model->engine.check(job.options);
  const auto seconds = [&] {
    const Gate::Pass pass = pass_through(service.probes);
    return estimate_duration(file, short_recording_seconds);
  }();
  check_duration(service.options, seconds.value_or(0));
  news.post(Accepted{});

  TranscribeOptions options = job.options;
  options.urgent = seconds && *seconds <= short_recording_seconds;
  const Gate::Pass pass = pass_through(options.urgent ? model->short_jobs : model->long_jobs);
  return model->engine.transcribe(
      file, options,
      {.on_segment = [&](const Segment& segment) { news.post(segment); },
       .on_progress =
           [&](const Progress& progress) {
             check_duration(service.options, progress.position);
             news.post(progress);
           },
       .cancel = &cancel});
}

// Passes the news on until the work has ended.
void relay(Mailbox<News>& news, Socket& client, const Job& job) {
  for (auto last = std::chrono::steady_clock::now();;) {
    for (const News& item : news.take(100ms)) {
      if (std::holds_alternative<Ended>(item)) return;
      if (std::holds_alternative<Accepted>(item) && job.on_accepted) job.on_accepted();
      if (const auto* s = std::get_if<Segment>(&item); s && job.on_segment) job.on_segment(*s);
      if (const auto* p = std::get_if<Progress>(&item); p && job.on_progress) job.on_progress(*p);
    }
    if (client.peer_left()) throw Disconnected();
    if (const auto now = std::chrono::steady_clock::now(); now - last > 10s && job.on_quiet) {
      job.on_quiet();
      last = now;
    }
  }
}

// Messages name the file, and where it lies is none of the client's business.
Error without_path(const Error& error, const fs::path& file) {
  std::string message = error.what();
  const std::string path = file.string();
  for (size_t at = 0; (at = message.find(path)) != std::string::npos;) {
    message.replace(at, path.size(), "the upload");
  }
  return {error.code(), message};
}

}  // namespace

Spool::Spool() {
  try {
    file_.open(temporary_.emplace().path(), std::ios::binary);
  } catch (const std::system_error& error) {
    throw HttpError(507, fmt::format("the server cannot write to its temporary folder ({}); start "
                                     "it with TMPDIR set to another",
                                     error.code().message()));
  }
}

void Spool::append(std::string_view bytes) {
  size_ += bytes.size();
  if (!(file_ << bytes).flush()) {
    throw HttpError(507, "the server's temporary folder is full; free some space, or set TMPDIR");
  }
}

fs::path Spool::close() {
  file_.close();
  return temporary_->path();
}

Gate::Pass join_queue(Service& service) {
  Gate::Pass pass = service.uploads.try_enter();
  if (!pass) throw HttpError(429, "the server's queue is full; try again shortly");
  return pass;
}

Transcript run_job(Service& service, Socket& client, Spool& upload, const Job& job) {
  const fs::path file = upload.close();
  Mailbox<News> news;
  std::atomic<bool> cancel = false;
  auto work = std::async(std::launch::async, [&] {
    const std::shared_ptr<void> at_exit(nullptr, [&](void*) { news.post(Ended{}); });
    return transcribe(service, file, job, news, cancel);
  });
  try {
    relay(news, client, job);
    Transcript transcript = work.get();
    service.metrics.count_audio(transcript.duration);
    return transcript;
  } catch (const Error& error) {
    cancel = true;
    throw without_path(error, file);
  } catch (...) {
    cancel = true;
    throw;
  }
}

}  // namespace harken::server
