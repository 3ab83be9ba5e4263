#include "pipeline/job.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "audio/block.h"
#include "audio/core_queue.h"
#include "audio/helpers.h"
#include "audio/levels.h"
#include "pipeline/clips.h"
#include "pipeline/options.h"

namespace harken::pipeline {
namespace {

// A window takes a core a few hundredths of a second.
audio::CoreQueue& core_queue() {
  static audio::CoreQueue queue(std::chrono::milliseconds(250));
  return queue;
}

}  // namespace

void normalise_level(const Window& window, std::vector<float>& samples) {
  const float loudest = std::ranges::max(window.frames, {}, &Frame::level).level;
  const float gain = std::clamp(loudest, 0.05F, 1.0F) / std::max(loudest, audio::silent_level);
  for (float& sample : samples) sample *= gain;
}

Job::Job(runtime::Recogniser& its_recogniser, audio::MakeDetector its_make_detector,
         const AudioInput& input, const TranscribeOptions& its_options, const Observer& observer)
    : recogniser(its_recogniser),
      make_detector(its_make_detector),
      options(its_options),
      reporter(options, observer),
      reader(input,
             {.start = options.start,
              .end = options.end,
              .track = options.track,
              .channel = options.channel,
              .separate_channels = options.speakers_by_channel,
              .language = chosen_language(traits, options),
              .may_use_caller = true,
              .cancel = observer.cancel},
             make_detector, bell_.get()),
      language(chosen_language(traits, options)),
      prompt(encode_typed(recogniser, options.prompt)),
      observer_(observer),
      hotwords_(encode_typed(recogniser, closed_list(options.hotwords))),
      // Sequential mode has the text before as its prompt.
      primers_(primers_for(options.language, options.task, !prompt.empty() || options.sequential)) {
  follows_language = language == many_languages;
  if (follows_language) language.clear();
  language_named = !language.empty();
  if (language_named) reporter.set_language(language, 1);

  // Hotwords leave a prompt at least half of the room.
  const size_t hotword_room =
      traits.context_tokens - std::min(prompt.size(), (traits.context_tokens + 1) / 2);
  if (hotwords_.size() > hotword_room) {
    reporter.warn(fmt::format("the hotwords are trimmed to the first {} of their {} tokens",
                              hotword_room, hotwords_.size()));
    hotwords_.resize(hotword_room);
  }
  const size_t prompt_room = traits.context_tokens - hotwords_.size();
  if (prompt.size() > prompt_room) {
    reporter.warn(fmt::format("the prompt is trimmed to the last {} of its {} tokens", prompt_room,
                              prompt.size()));
    prompt.erase(prompt.begin(), prompt.end() - static_cast<ptrdiff_t>(prompt_room));
  }
}

Job::~Job() { give_back_core(); }

bool Job::may_read() {
  const bool urgent = options.urgent || (options.urgent_within > 0 && short_so_far());
  if (urgent || !reader.uses_caller()) return give_back_core(), reader.ready();
  return asked_for_core_ = true,
         core_queue().borrow(*bell_, audio::Helpers::usable_cores()) && reader.ready();
}

void Job::give_back_core() {
  if (std::exchange(asked_for_core_, false)) core_queue().give_back(*bell_);
}

audio::AudioBlock Job::read() {
  audio::AudioBlock block = reader.read(observer_.cancel);
  for (const std::string& warning : block.warnings) reporter.warn(warning);
  if (block.incomplete) reporter.set_incomplete();
  reporter.set_duration(block.duration);
  filters_.resize(options.sequential ? 0 : block.channels.size());
  for (size_t i = 0; i < filters_.size(); ++i) filters_[i].apply(block.channels[i]);
  silence_between_clips(options, samples_read_, block.channels);
  samples_read_ += block.channels[0].size();
  read_all_ = block.last;
  return block;
}

bool Job::short_so_far() const {
  return static_cast<double>(samples_read_) <= options.urgent_within * sample_rate;
}

bool Job::may_prove_short() const { return !read_all_ && short_so_far(); }

void Job::throw_if_cancelled() const { audio::throw_if_stopped(observer_.cancel); }

std::vector<int> Job::prompt_tokens() const {
  std::vector<int> tokens = hotwords_;
  tokens.insert(tokens.end(), prompt.begin(), prompt.end());
  return tokens;
}

runtime::Request Job::request(const Window& window, std::span<const int> context) const {
  runtime::Request request{
      .samples = window.samples,
      .language = language,
      .task = options.task,
      .prompt = hotwords_,
      .hotwords = traits.boosts ? options.hotwords : "",
      .search = options.search,
      .key = static_cast<uint64_t>(std::llround(1000 * window.on_clock().start)),
      .align = options.word_timestamps,
      .urgent = options.urgent || short_so_far(),
      .candidates = language_candidates(options.language),
      .primers = primers_};
  context = context.last(std::min(context.size(), traits.context_tokens - hotwords_.size()));
  request.prompt.insert(request.prompt.end(), context.begin(), context.end());
  return request;
}

}  // namespace harken::pipeline
