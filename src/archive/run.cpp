#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <thread>
#include <utility>

#include "archive/delivery.h"
#include "archive/resume_log.h"
#include "archive/transcription.h"
#include "base/messages.h"
#include "harken/option_table.h"

namespace harken::archive {
namespace {

Request checked(Request request) {
  const std::vector<Format>& formats = request.outputs.formats;
  if (formats.empty() || std::set(formats.begin(), formats.end()).size() < formats.size()) {
    throw Error(ErrorCode::invalid_argument, "name at least one format, and each only once");
  }
  // "German" and "de" are the same work.
  options::set(find(options::table(request.transcribe), "language"), request.transcribe.language);
  TranscribeOptions& heard = request.transcribe;
  if (std::ranges::count(formats, Format::rttm) > 0 && !heard.speakers_by_channel)
    heard.speakers_by_voice = true;
  request.outputs.options.speakers = heard.speakers_by_channel || heard.wants_voices();
  return request;
}

}  // namespace

// Planning, on the caller's thread, queues each recording that lacks an output. Workers then take
// from the queue until it is empty, the run is cancelled or no device is left. All that they report
// goes through `observer_`, which has every callback, and makes each call under `mutex_`.
class Run::State {
 public:
  State(Request request, RunObserver observer)
      : request_(checked(std::move(request))),
        observer_(serialised(std::move(observer))),
        sources_(find_sources(request_.inputs, request_.outputs.folder, observer_)),
        recipes_(request_),
        destinations_(request_, recipes_, observer_.cancel) {
    if (writes()) check_file_name(request_.outputs, sources_.found.size());
    summary_.ignored = sources_.ignored;
    summary_.resumable = writes() && !std::ranges::all_of(sources_.found, &Source::is_stream);
    plan();
  }

  void transcribe(const Engine& engine) {
    if (writes()) recipes_.identify_model();
    engine.check(options_for(request_, request_.outputs.formats));
    const std::vector<const Source*> queue = std::exchange(queue_, {});
    Meter meter(queue, request_.transcribe.end, observer_);
    std::atomic<size_t> next = 0;
    std::atomic<bool> halted = false;
    const auto work = [&] {
      for (size_t index = next++; index < queue.size(); index = next++) {
        if (cancelled() || halted) return;
        const Transcription one{engine, request_, observer_, meter, *queue[index]};
        const bool done = guarded(one.source, [&] {
          observer_.on_result(writes() ? one.write(destinations_, recipes_) : one.pass_on());
        });
        if (!done && !works(engine)) halted = true;
        meter.finish(one.source);
      }
    };
    std::vector<std::thread> workers;
    const size_t wanted = std::min<size_t>(engine.concurrency(), queue.size());
    try {
      while (workers.size() + 1 < wanted) workers.emplace_back(work);
    } catch (const std::system_error& error) {
      observer_.on_warning(fmt::format("running {} file{} at a time: {}", workers.size() + 1,
                                       workers.empty() ? "" : "s", error.what()));
    }
    work();
    for (std::thread& worker : workers) worker.join();
    summary_.halted = halted;
  }

 private:
  friend Run;

  template <typename Event>
  void serialise(std::function<void(const Event&)>& callback) {
    callback = [this, given = std::move(callback)](const Event& event) {
      const std::lock_guard lock(mutex_);
      if constexpr (std::is_same_v<Event, Result>) count(event.status);
      if (given) given(event);
    };
  }

  RunObserver serialised(RunObserver observer) {
    serialise(observer.on_result);
    serialise(observer.on_progress);
    serialise(observer.on_warning);
    serialise(observer.on_note);
    if (observer.on_text) serialise(observer.on_text);
    return observer;
  }

  void count(Result::Status status) {
    if (status == Result::Status::done) ++summary_.done;
    if (status == Result::Status::skipped) ++summary_.skipped;
    if (status == Result::Status::failed) ++summary_.failed;
  }

  [[nodiscard]] bool writes() const { return !observer_.on_text; }
  [[nodiscard]] bool cancelled() const { return observer_.cancel != nullptr && *observer_.cancel; }

  // Names are handed out in order here, so that they do not depend on which worker is first.
  void plan() {
    for (const Source& source : sources_.found) {
      if (cancelled()) return;
      guarded(source, [&] {
        if (!writes()) return queue_.push_back(&source);
        const Placement placement =
            destinations_.place(Recording(source, Part::asked_by(request_.transcribe)));
        if (!placement.missing.empty()) return queue_.push_back(&source);
        ResumeLog::discard_if_spent(placement);
        const std::string named = stem_choice(request_.outputs.file_name, 0);
        observer_.on_result({.name = source.name(),
                             .status = Result::Status::skipped,
                             .taken_name = named == placement.stem ? "" : named,
                             .doubt = placement.doubt});
      });
    }
    // One that cannot be made is reported once, and before the model loads.
    if (!queue_.empty() && request_.outputs.folder) sources_.make_output_root();
  }

  [[nodiscard]] bool works(const Engine& engine) const {
    try {
      engine.check(request_.transcribe);
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  // Returns whether the work succeeded.
  template <typename Work>
  bool guarded(const Source& source, Work work) {
    try {
      work();
      return true;
    } catch (const std::exception& error) {
      if (cancelled()) return false;
      observer_.on_result({.name = source.name(),
                           .status = Result::Status::failed,
                           .error = base::about(source.name(), base::failure_text(error))});
      return false;
    }
  }

  std::mutex mutex_;
  Summary summary_;  // Before `sources_`, as finding those gives results.
  const Request request_;
  const RunObserver observer_;
  const Sources sources_;
  Recipes recipes_;
  Destinations destinations_;
  std::vector<const Source*> queue_;
};

Run::Run(Request request, RunObserver observer)
    : state_(std::make_unique<State>(std::move(request), std::move(observer))) {}
Run::~Run() = default;

bool Run::has_work() const { return !state_->queue_.empty(); }
void Run::transcribe(const Engine& engine) { state_->transcribe(engine); }
Summary Run::summary() const { return state_->summary_; }

}  // namespace harken::archive
