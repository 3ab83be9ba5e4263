
#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "audio/resampler.h"
#include "engine/core.h"
#include "harken/option_table.h"
#include "models/silero/detector.h"
#include "pipeline/captioner.h"
#include "pipeline/rumble.h"

namespace harken {
namespace {

constexpr int64_t most_waiting = pipeline::samples_in(300);
constexpr int64_t worth_a_warning = pipeline::samples_in(12);
constexpr auto between_warnings = std::chrono::seconds(5);

runtime::Recogniser& serving(const Engine& engine, const LiveOptions& options) {
  const TranscribeOptions asked = options::for_recording(options);
  engine.check(asked);
  options::check(options);
  runtime::Recogniser& recogniser = engine.core().serving(asked);
  engine.check(asked);  // A second model is known only now.
  return recogniser;
}

}  // namespace

class LiveStream::Worker {
 public:
  Worker(const Engine& engine, const LiveOptions& options,
         std::function<void(const LiveEvent&)> on_event)
      : recogniser_(serving(engine, options)),
        rate_(options.input_rate),
        emit_(on_event ? std::move(on_event) : [](const LiveEvent&) {}),
        turns_(options, emit_),
        captioner_(recogniser_, options, turns_.chores, emit_, bell_),
        thread_([this] { run(); }) {}

  ~Worker() {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    bell_->ring();
    thread_.join();
  }

  void push(std::span<const float> samples, bool flush) {
    std::vector<float> finite(samples.begin(), samples.end());
    std::ranges::replace_if(finite, [](float sample) { return !std::isfinite(sample); }, 0.0F);
    std::vector<float> converted;
    resampler_.push(finite, rate_, converted);
    if (flush) resampler_.push({}, 0, converted);
    std::unique_lock lock(mutex_);
    progress_.wait(lock, [&] { return failure_ || backlog_ + unseen_ < most_waiting; });
    if (failure_) std::rethrow_exception(failure_);
    unseen_ += std::ssize(converted);
    inbox_.push_back({std::move(converted), flush});
    idle_ = false;
    bell_->ring();
  }

  void wait_until_idle() {
    std::unique_lock lock(mutex_);
    progress_.wait(lock, [&] { return failure_ || idle_; });
  }

  double waiting() {
    const std::lock_guard lock(mutex_);
    return pipeline::seconds_of(backlog_ + unseen_);
  }

  void check() {
    const std::lock_guard lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  struct Delivery {
    std::vector<float> samples;
    bool flush = false;
  };

  void run() {
    std::unique_lock lock(mutex_);
    try {
      while (!closing_) {
        auto deliveries = std::exchange(inbox_, {});
        backlog_ += std::exchange(unseen_, 0);
        lock.unlock();
        for (Delivery& delivery : deliveries) hear(delivery);
        captioner_.work();
        warn_if_behind();
        lock.lock();
        backlog_ = captioner_.backlog();
        idle_ = inbox_.empty() && turns_.chores.empty();
        progress_.notify_all();
        lock.unlock();
        captioner_.hesitating() ? bell_->wait(std::chrono::milliseconds(100)) : bell_->wait();
        lock.lock();
      }
    } catch (...) {
      if (!lock.owns_lock()) lock.lock();
      failure_ = std::current_exception();
      progress_.notify_all();
    }
  }

  void hear(Delivery& delivery) {
    rumble_.apply(delivery.samples);
    captioner_.add_audio(delivery.samples);
    unframed_.insert(unframed_.end(), delivery.samples.begin(), delivery.samples.end());
    if (const size_t whole = unframed_.size() / audio::frame_samples * audio::frame_samples;
        whole > 0) {
      for (const float speech : detector_->run(std::span(unframed_).first(whole))) {
        turns_.add_frame(speech);
      }
      unframed_.erase(unframed_.begin(), unframed_.begin() + whole);
    }
    if (delivery.flush) turns_.flush(captioner_.position());
  }

  void warn_if_behind() {
    const auto now = std::chrono::steady_clock::now();
    if (captioner_.backlog() < worth_a_warning || now < next_warning_) return;
    next_warning_ = now + between_warnings;
    emit_({LiveEvent::Type::behind,
           {},
           pipeline::seconds_of(captioner_.position() - captioner_.backlog()),
           pipeline::seconds_of(captioner_.position())});
  }

  runtime::Recogniser& recogniser_;

  // The pushing thread's own.
  int rate_;
  audio::Resampler resampler_;

  std::mutex mutex_;
  std::shared_ptr<base::Bell> bell_ =
      std::make_shared<base::Bell>();  // For audio, text and closing.
  std::condition_variable progress_;
  std::vector<Delivery> inbox_;
  int64_t unseen_ = 0;   // Samples in the inbox.
  int64_t backlog_ = 0;  // Samples past it that await text.
  bool idle_ = true;
  bool closing_ = false;
  std::exception_ptr failure_;

  // The working thread's own.
  std::function<void(const LiveEvent&)> emit_;
  std::unique_ptr<audio::SpeechDetector> detector_ = silero::make_detector();
  pipeline::RumbleFilter rumble_;
  std::vector<float> unframed_;
  pipeline::TurnFinder turns_;
  pipeline::Captioner captioner_;
  std::chrono::steady_clock::time_point next_warning_;
  std::thread thread_;
};

LiveStream::LiveStream(const Engine& engine, const LiveOptions& options,
                       std::function<void(const LiveEvent&)> on_event)
    : worker_(std::make_unique<Worker>(engine, options, std::move(on_event))) {}

LiveStream::~LiveStream() = default;

void LiveStream::push(std::span<const float> samples) { worker_->push(samples, false); }
double LiveStream::waiting() const { return worker_->waiting(); }
void LiveStream::flush() { worker_->push({}, true); }
void LiveStream::check() const { worker_->check(); }

void LiveStream::finish() {
  flush();
  worker_->wait_until_idle();
  check();
}

}  // namespace harken
