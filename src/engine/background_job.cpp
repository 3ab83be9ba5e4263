#include "harken/background_job.h"

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

namespace harken {
namespace {

constexpr size_t most_events = 1024;  // About an hour of speech, in a megabyte or two.

}  // namespace

// The job's thread adds to `news`, and `wait` empties it. With `news` full that thread sleeps until
// there is room, or until `cancel` or `join` says that nobody may make any. It sets `result` or
// `failure` before `news.ended`, which then stays set.
struct BackgroundJob::State {
  void post(JobEvent event) {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return news.events.size() < most_events || unread; });
    if (news.events.size() < most_events) news.events.push_back(std::move(event));
    announce(lock);
  }

  void announce(std::unique_lock<std::mutex>& lock) {
    lock.unlock();
    changed.notify_all();
    if (on_news) on_news();
  }

  void stop_pausing() {
    const std::lock_guard lock(mutex);
    unread = true;
    changed.notify_all();
  }

  JobObserver observer() {
    return {{.on_segment = [this](const Segment& segment) { post(segment); },
             .on_progress = [this](const Progress& progress) { post(progress); },
             .on_warning = [this](const std::string& text) { post(Warning{text}); },
             .cancel = &cancelled,
             .keep_segments = false},
            [this](const Download& download) {
              post(download);
              return !cancelled;
            }};
  }

  void run() {
    try {
      result = work(observer());
    } catch (...) {
      failure = std::current_exception();
    }
    std::unique_lock lock(mutex);
    news.ended = true;
    announce(lock);
  }

  Work work;
  std::function<void()> on_news;
  std::atomic<bool> cancelled = false;
  Transcript result;
  std::exception_ptr failure;

  std::mutex mutex;  // Guards `news` and `unread`.
  std::condition_variable changed;
  JobUpdate news;
  bool unread = false;

  std::mutex joining;
  std::thread thread;
};

BackgroundJob::BackgroundJob(const Engine& engine, AudioInput input, TranscribeOptions options)
    : BackgroundJob([&engine, input = std::move(input),
                     options = std::move(options)](const Observer& observer) {
        return engine.transcribe(input, options, observer);
      }) {}

BackgroundJob::BackgroundJob(Work work, std::function<void()> on_news)
    : state_(new State{.work = std::move(work), .on_news = std::move(on_news)}) {
  state_->thread = std::thread(&State::run, state_.get());
}

BackgroundJob::~BackgroundJob() {
  cancel();
  join();
}

JobUpdate BackgroundJob::wait(std::chrono::milliseconds longest) {
  JobUpdate& news = state_->news;
  const auto has_news = [&] { return news.ended || !news.events.empty(); };
  std::unique_lock lock(state_->mutex);
  if (longest.count() > 0) state_->changed.wait_for(lock, longest, has_news);
  state_->changed.notify_all();
  return {std::exchange(news.events, {}), news.ended};
}

void BackgroundJob::cancel() {
  state_->cancelled = true;
  state_->stop_pausing();
}

void BackgroundJob::join() {
  state_->stop_pausing();
  const std::lock_guard lock(state_->joining);
  if (state_->thread.joinable()) state_->thread.join();
}

Transcript BackgroundJob::result() {
  join();
  if (state_->failure) std::rethrow_exception(state_->failure);
  return state_->result;
}

}  // namespace harken
