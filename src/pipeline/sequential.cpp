#include <algorithm>
#include <cmath>

#include "pipeline/clips.h"
#include "pipeline/job.h"
#include "pipeline/segments.h"

namespace harken::pipeline {
namespace {

constexpr double prompt_reset_temperature = 0.5;
constexpr size_t shortest_window = sample_rate / 100;

class Sequential {
 public:
  explicit Sequential(Job& job) : job_(job), context_(job.prompt) {}

  void run() {
    while (fill()) {
      const auto samples = std::span(held_).first(std::min(held_.size(), longest_next()));
      const Window window = Window::from(samples, position());
      const bool empty = samples.size() < shortest_window || window.silent();
      const size_t used = empty ? samples.size() : decode(window);
      held_.erase(held_.begin(), held_.begin() + static_cast<ptrdiff_t>(used));
      consumed_ += used;
      job_.reporter.advance(position());
    }
  }

 private:
  [[nodiscard]] double position() const {
    return job_.options.start + static_cast<double>(consumed_) / sample_rate;
  }

  // A window lies within one clip, or wholly in the silence between two.
  [[nodiscard]] size_t longest_next() const {
    const double soon = position() + (1.0 / sample_rate);
    const Span clip = clip_at(job_.options, soon);
    const double seconds = (clip.start > soon ? clip.start : clip.end) - position();
    return std::lround(std::min(seconds, job_.traits.longest_window) * sample_rate);
  }

  bool fill() {
    while (!ended_ && (held_.size() < job_.traits.window_samples() || job_.may_prove_short())) {
      const audio::AudioBlock block = job_.read();
      held_.insert(held_.end(), block.channels[0].begin(), block.channels[0].end());
      ended_ = block.last;
    }
    return held_.size() >= shortest_window;
  }

  runtime::Heard recognise(const Window& window) {
    const runtime::Ticket ticket = job_.submit(job_.request(window, context_));
    for (job_.throw_if_cancelled(); !ticket.ready(); job_.throw_if_cancelled()) job_.wait();
    return ticket.take();
  }

  // Gives the number of samples that are done with.
  size_t decode(const Window& window) {
    const runtime::Heard result = recognise(window);
    if (result.quality.silent) return window.samples.size();
    note_language(result);
    if (result.quality.doubtful) job_.reporter.warn("the text is doubtful", window.on_clock());

    std::vector<runtime::Phrase> phrases = result.phrases;
    size_t used = window.samples.size();
    // Unless the model closed its text, the next window starts after the last whole phrase.
    const bool finished = phrases.empty() || (phrases.back().closed && !result.left_open);
    if (!finished && phrases.front().closed) {
      if (!phrases.back().closed) phrases.pop_back();
      const auto end = static_cast<size_t>(std::lround(phrases.back().span.end * sample_rate));
      if (end > 0) used = std::min(used, end);
    }

    const Activity activity(window);
    const SegmentMaker maker(job_.traits, window, activity, result);
    for (const runtime::Phrase& phrase : phrases) {
      for (Segment& segment : maker.make(phrase)) {
        context_.insert(context_.end(), segment.tokens.begin(), segment.tokens.end());
        if (job_.follows_language) segment.language = result.language;
        job_.reporter.add(std::move(segment));
      }
    }
    const bool forget = !job_.options.condition_on_previous_text ||
                        result.quality.temperature > prompt_reset_temperature;
    const size_t kept = forget ? 0 : std::min<size_t>(context_.size(), job_.traits.context_tokens);
    context_.erase(context_.begin(), context_.end() - static_cast<ptrdiff_t>(kept));
    return used;
  }

  void note_language(const runtime::Heard& result) {
    if (!job_.language.empty() || result.guesses.empty() || detected_) return;
    detected_ = true;
    job_.reporter.set_language(result.language, result.guesses[0].probability);
    if (!job_.follows_language) job_.language = result.language;
  }

  Job& job_;
  std::vector<int>& context_;
  std::vector<float> held_;
  uint64_t consumed_ = 0;
  bool ended_ = false;
  bool detected_ = false;
};

}  // namespace

void transcribe_sequential(Job& job) { Sequential(job).run(); }

}  // namespace harken::pipeline
