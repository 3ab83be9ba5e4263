// Who is who is known only once the whole recording has been heard. So another thread reads it for
// that, while the recogniser sets to work, and no text or progress is passed on until the turns are
// there. A label is then final, and a job that resumes finds the same turns again.
#include "pipeline/voices/transcribe.h"

#include <algorithm>
#include <deque>
#include <fstream>
#include <variant>

#include "audio/block.h"
#include "base/files.h"
#include "base/input_file.h"
#include "base/temporary_file.h"
#include "pipeline/options.h"
#include "pipeline/voices/finder.h"
#include "pipeline/voices/labels.h"

namespace harken::pipeline {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// Text that is held cannot be saved. So after this long the recogniser waits, and leaves the device
// to the search for turns.
constexpr auto longest_lead = 2s;

// Stands between the recogniser's pipeline and the caller's observer.
class Labelling {
 public:
  Labelling(const voices::Finder& finder, const AudioInput& input, const Observer& observer)
      : options_(finder.options), observer_(observer) {
    finding_ = std::async(std::launch::async, [this, own = finder, &input]() mutable {
      own.attend = [this] { audio::throw_if_stopped(&abandoned_); };
      return own.find(input);
    });
  }
  Labelling(const Labelling&) = delete;
  Labelling& operator=(const Labelling&) = delete;
  ~Labelling() { abandoned_ = true; }

  Observer inner() {
    return {.on_segment = [this](const Segment& segment) { pass_on(segment); },
            .on_progress = [this](const Progress& progress) { pass_on(progress); },
            .on_warning = observer_.on_warning,
            .cancel = observer_.cancel,
            .keep_segments = false};
  }

  Transcript finish(Transcript summary) {
    await_turns();
    release();
    summary.segments = std::move(kept_);
    summary.turns = std::move(found_.turns);
    std::ranges::move(found_.warnings, std::back_inserter(summary.warnings));
    return summary;
  }

 private:
  void pass_on(std::variant<Segment, Progress> news) {
    held_.push_back(std::move(news));
    if (std::chrono::steady_clock::now() > started_ + longest_lead) await_turns();
    if (labeller_ || take_turns(0ms)) release();
  }

  void await_turns() {
    while (!labeller_ && !take_turns(20ms)) audio::throw_if_stopped(observer_.cancel);
  }

  bool take_turns(std::chrono::milliseconds patience) {
    if (finding_.wait_for(patience) != std::future_status::ready) return false;
    found_ = finding_.get();
    labeller_.emplace(found_.turns);
    if (observer_.on_warning) std::ranges::for_each(found_.warnings, observer_.on_warning);
    return true;
  }

  void release() {
    for (; !held_.empty(); held_.pop_front()) {
      if (auto* segment = std::get_if<Segment>(&held_.front())) {
        for (Segment& part : labeller_->split(std::move(*segment))) report(std::move(part));
      } else if (observer_.on_progress) {
        observer_.on_progress(std::get<Progress>(held_.front()));
      }
    }
  }

  void report(Segment segment) {
    segment.id = reported_++;
    if (!options_.word_timestamps) segment.words = std::vector<Word>();
    if (!options_.token_timestamps) {
      for (Word& word : segment.words) word.tokens = std::vector<TimedToken>();
    }
    if (observer_.on_segment) observer_.on_segment(segment);
    if (observer_.keep_segments) kept_.push_back(std::move(segment));
  }

  const TranscribeOptions& options_;
  const Observer& observer_;
  std::deque<std::variant<Segment, Progress>> held_;
  voices::Found found_;
  std::optional<voices::Labeller> labeller_;
  std::vector<Segment> kept_;
  int reported_ = 0;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::atomic<bool> abandoned_ = false;
  std::future<voices::Found> finding_;  // Last, since its end waits for the thread.
};

// Empty for an input that can be read twice.
std::string name_of_stream(const AudioInput& input) {
  if (std::holds_alternative<StandardInput>(input)) return "standard input";
  const auto* path = std::get_if<fs::path>(&input);
  std::error_code ignored;
  return path != nullptr && fs::is_other(*path, ignored) ? base::path_text(*path) : "";
}

void copy_stream(const AudioInput& input, const fs::path& to, const std::atomic<bool>* cancel) {
  const auto* path = std::get_if<fs::path>(&input);
  const base::InputFile from =
      path != nullptr ? base::InputFile(*path) : base::InputFile::standard_input();
  std::ofstream out(to, std::ios::binary);
  std::vector<std::byte> buffer(size_t{1} << 16);
  for (std::optional<size_t> count; count != 0 && out; count = from.read(buffer, 50ms)) {
    audio::throw_if_stopped(cancel);
    out << base::as_text(std::span(buffer).first(count.value_or(0)));
  }
  if (!out.flush()) throw std::system_error(errno, std::generic_category());
}

}  // namespace

Transcript transcribe_with_voices(runtime::Recogniser& recogniser, runtime::VoiceNetworks& networks,
                                  audio::MakeDetector make_detector, const AudioInput& input,
                                  const TranscribeOptions& options, const Observer& observer) {
  const auto run = [&](const AudioInput& recording) {
    Labelling labelling(
        {networks, make_detector, options, chosen_language(recogniser.traits(), options)},
        recording, observer);
    TranscribeOptions timed = options;
    timed.word_timestamps = timed.token_timestamps = true;
    return labelling.finish(
        transcribe(recogniser, make_detector, recording, timed, labelling.inner()));
  };
  const std::string name = name_of_stream(input);
  if (name.empty()) return run(input);

  std::optional<base::TemporaryFile> copy;
  try {
    copy_stream(input, copy.emplace().path(), observer.cancel);
  } catch (const std::system_error& error) {
    throw Error(ErrorCode::io, fmt::format("{}: cannot keep a temporary copy ({}); set TMPDIR to a "
                                           "folder with room, or give a file's name",
                                           name, error.code().message()));
  }
  try {
    return run(copy->path());
  } catch (const Error& error) {
    std::string message = error.what();
    const std::string path = base::path_text(copy->path());
    if (message.starts_with(path)) message.replace(0, path.size(), name);
    throw Error(error.code(), message);
  }
}

}  // namespace harken::pipeline
