#include <atomic>
#include <chrono>
#include <future>

#include "base/files.h"
#include "c_api/handles.h"
#include "c_api/options.h"
#include "c_api/status.h"

using namespace harken;
using namespace harken::c_api;

namespace {

// Turns should_cancel into the engine's flag. It has a thread because the caller's is blocked.
class CancelWatch {
 public:
  explicit CancelWatch(const harken_callbacks& calls) {
    if (calls.should_cancel == nullptr) return;
    cancelled_ = calls.should_cancel(calls.user) != 0;
    watcher_ = std::async(std::launch::async, [this, calls, ended = ended_.get_future()] {
      constexpr std::chrono::milliseconds period(10);
      while (!cancelled_ && ended.wait_for(period) == std::future_status::timeout) {
        cancelled_ = calls.should_cancel(calls.user) != 0;
      }
    });
  }
  CancelWatch(const CancelWatch&) = delete;
  CancelWatch& operator=(const CancelWatch&) = delete;
  ~CancelWatch() { ended_.set_value(); }

  [[nodiscard]] const std::atomic<bool>* flag() const { return &cancelled_; }

 private:
  std::atomic<bool> cancelled_{false};
  std::promise<void> ended_;
  std::future<void> watcher_;  // Waits for the thread when it is destroyed.
};

Observer observer_for(const harken_callbacks& calls) {
  Observer observer;
  if (calls.on_segment != nullptr) {
    observer.on_segment = [calls](const Segment& segment) {
      calls.on_segment(calls.user, SegmentView(segment).get());
    };
  }
  if (calls.on_progress != nullptr) {
    observer.on_progress = [calls](const Progress& progress) {
      calls.on_progress(calls.user, progress.position, progress.duration.value_or(0));
    };
  }
  if (calls.on_log != nullptr) {
    observer.on_warning = [calls](const std::string& warning) {
      calls.on_log(calls.user, HARKEN_LOG_WARNING, warning.c_str());
    };
  }
  return observer;
}

// `input` is a function, so that what it throws becomes a status too.
template <typename Input>
harken_status transcribe(const harken_engine* engine, Input input, const harken_options* options,
                         const harken_callbacks* callbacks, harken_transcript** transcript) {
  const auto run = [&] {
    const harken_callbacks calls = read(callbacks);
    const CancelWatch watch(calls);
    Observer observer = observer_for(calls);
    observer.cancel = watch.flag();
    observer.keep_segments = transcript != nullptr;
    return required(engine, "the engine")->engine.transcribe(input(), read(options), observer);
  };
  if (transcript == nullptr) return guarded(run);
  return produce(transcript, [&] { return new harken_transcript(run()); });
}

}  // namespace

harken_status harken_transcribe_file(const harken_engine* engine, const char* path,
                                     const harken_options* options,
                                     const harken_callbacks* callbacks,
                                     harken_transcript** transcript) {
  const auto input = [&] { return base::text_path(required(path, "the path")); };
  return transcribe(engine, input, options, callbacks, transcript);
}

harken_status harken_transcribe_bytes(const harken_engine* engine, const void* bytes, size_t count,
                                      const harken_options* options,
                                      const harken_callbacks* callbacks,
                                      harken_transcript** transcript) {
  const auto input = [&] {
    return EncodedAudio{array(static_cast<const std::byte*>(bytes), count, "bytes")};
  };
  return transcribe(engine, input, options, callbacks, transcript);
}

harken_status harken_transcribe_samples(const harken_engine* engine, const float* samples,
                                        size_t count, const harken_options* options,
                                        const harken_callbacks* callbacks,
                                        harken_transcript** transcript) {
  const auto input = [&] { return Samples{array(samples, count, "samples")}; };
  return transcribe(engine, input, options, callbacks, transcript);
}
