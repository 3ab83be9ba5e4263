#include "live/captioner.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "transcribe/alignment.h"
#include "transcribe/options.h"
#include "transcribe/words.h"

namespace harken {
namespace {

using Type = LiveEvent::Type;

// The detector is late to hear a soft start, and early to give up on a soft end.
constexpr int64_t lead_in = samples_in(0.3);
constexpr int64_t lead_out = samples_in(0.2);
// Leaves three seconds of the promised ten for decoding.
constexpr int64_t longest_wait = samples_in(7);
constexpr int64_t most_at_once = samples_in(20);
// Words this near the end of unbroken speech may be cut off or misheard.
constexpr int64_t unsure_tail = samples_in(1.2);
constexpr int64_t longest_gap = samples_in(3);  // That context reaches across.
constexpr int64_t preview_every = samples_in(0.5);
constexpr size_t most_context_tokens = 80;
constexpr size_t most_prompt_tokens = 120;

}  // namespace

Captioner::Captioner(Recogniser& recogniser, const LiveOptions& options, std::deque<Chore>& chores,
                     std::function<void(const LiveEvent&)> emit)
    : recogniser_(recogniser),
      options_(options),
      chores_(chores),
      emit_(std::move(emit)),
      language_(chosen_language(recogniser.config(), {.language = options.language})) {
  may_settle_ = language_ != many_languages;
  if (!may_settle_) language_.clear();
  settled_ = !language_.empty();
  options_.search.timestamps = false;
  if (const std::string text = tidy_text(options.prompt + " " + options.hotwords); !text.empty()) {
    prompt_ = recogniser.tokenizer().encode(" " + text);
  }
  if (prompt_.size() > most_prompt_tokens) {
    warnings_.push_back(
        fmt::format("the prompt and hotwords are trimmed to the last {} of their {} tokens",
                    most_prompt_tokens, prompt_.size()));
    prompt_.erase(prompt_.begin(), prompt_.end() - most_prompt_tokens);
  }
}

Captioner::~Captioner() {
  if (attempt_) *attempt_->cancel = true;
}

void Captioner::add_audio(std::span<const float> samples) {
  audio_.insert(audio_.end(), samples.begin(), samples.end());
}

int64_t Captioner::phrase_begin() const { return std::max(chores_.front().begin, final_to_); }

int64_t Captioner::backlog() const { return chores_.empty() ? 0 : heard() - phrase_begin(); }

bool Captioner::wait() {
  if (attempt_) attempt_->result.wait_for(std::chrono::milliseconds(15));
  return attempt_.has_value();
}

void Captioner::work() {
  if (attempt_ && attempt_->result.wait_for(Clock::duration()) == std::future_status::ready) {
    Attempt attempt = *std::exchange(attempt_, std::nullopt);
    take(attempt, attempt.result.get());
  }
  if (attempt_ && attempt_->purpose == Purpose::preview &&
      (!chores_.front().open || backlog() >= longest_wait)) {
    *std::exchange(attempt_, std::nullopt)->cancel = true;
  }
  if (attempt_) return;

  for (; !chores_.empty() && chores_.front().kind != Chore::Kind::phrase; chores_.pop_front()) {
    const Chore& chore = chores_.front();
    const bool flush = chore.kind == Chore::Kind::flush;
    if (flush) {
      context_.clear();
      final_to_ = std::max(final_to_, chore.end);
    }
    emit_({flush ? Type::flushed : Type::turn_ended,
           {},
           seconds_of(chore.begin),
           seconds_of(chore.end)});
  }
  forget_old_audio();
  if (!chores_.empty()) start_next();
}

void Captioner::forget_old_audio() {
  const int64_t next = chores_.empty() ? heard() : phrase_begin();
  if (next - final_to_ > longest_gap) context_.clear();
  const int64_t needed = context_.empty() ? next - samples_in(1) : context_.front().begin;
  if (needed - first_ > std::max(samples_in(5), std::ssize(audio_) / 4)) {
    audio_.erase(audio_.begin(), audio_.begin() + (needed - first_));
    first_ = needed;
  }
}

void Captioner::start_next() {
  const Chore& phrase = chores_.front();
  const int64_t begin = phrase_begin();
  const int64_t end = phrase.open ? heard() : phrase.end;
  if (end - begin > most_at_once) return submit(Purpose::part, begin + most_at_once, 1);
  if (phrase.open) {
    if (end - begin >= longest_wait) return submit(Purpose::part, end, 1);
    if (options_.previews && end - std::max(begin, previewed_to_) >= preview_every &&
        Clock::now() >= next_preview_) {
      submit(Purpose::preview, end, 1);
    }
    return;
  }

  // Phrases that are already waiting share the window, which is how a stream catches up.
  int last = 0;
  int64_t limit = heard();
  for (int i = 1; i < std::ssize(chores_); ++i) {
    const Chore& next = chores_[i];
    if (next.kind == Chore::Kind::end_turn && options_.merge_turns && may_settle_) continue;
    if (next.kind == Chore::Kind::flush) limit = next.end;
    if (next.kind != Chore::Kind::phrase || next.open || next.end - begin > most_at_once ||
        next.begin - chores_[last].end > longest_gap) {
      break;
    }
    last = i;
  }
  submit(Purpose::whole, std::min(chores_[last].end + lead_out, limit), last + 1);
}

void Captioner::submit(Purpose purpose, int64_t end, int chores) {
  WindowRequest request{.task = options_.task, .prompt = prompt_, .search = options_.search};
  size_t forced = 0;
  for (const Piece& piece : context_) forced += piece.tokens.size();
  while (!context_.empty() &&
         (forced > most_context_tokens || end - context_.front().begin > window_samples)) {
    forced -= context_.front().tokens.size();
    context_.pop_front();
  }
  for (const Piece& piece : context_) {
    request.prefix.insert(request.prefix.end(), piece.tokens.begin(), piece.tokens.end());
  }
  const int64_t begin = context_.empty() ? std::max(chores_.front().begin - lead_in, final_to_)
                                         : context_.front().begin;
  end = std::max(end, begin);
  request.samples.assign(audio_.begin() + (begin - first_), audio_.begin() + (end - first_));
  if (settled_ || !context_.empty()) request.language = language_;
  if (purpose == Purpose::preview) {
    request.search.beam_size = 1;
    request.search.temperatures = {0};
  }
  request.key = begin;
  request.align = purpose == Purpose::part;
  request.urgent = purpose != Purpose::preview;
  const auto cancel = std::make_shared<std::atomic<bool>>(false);
  request.cancel = cancel;
  attempt_ = {purpose, begin,       end, forced, chores, recogniser_.submit(std::move(request)),
              cancel,  Clock::now()};
}

void Captioner::say(Type type, std::span<const int> tokens, int64_t end,
                    const WindowResult& result) {
  std::string text = recogniser_.tokenizer().decode(tokens);
  if (letters_of(text).empty()) {
    if (!previewing_) return;
    text.clear();
    type = Type::partial;  // There is nothing to say, but the last guess must go.
  }
  previewing_ = type == Type::partial && !text.empty();
  const int64_t begin = phrase_begin();
  LiveEvent event{type, text, seconds_of(begin), seconds_of(std::max(begin, end)), result.language};
  if (type == Type::final) {
    event.warnings = std::exchange(warnings_, {});
    if (result.doubtful) event.warnings.emplace_back("the text is doubtful");
  }
  emit_(event);
}

void Captioner::take(const Attempt& attempt, const WindowResult& result) {
  const auto fresh = std::span(result.tokens).subspan(attempt.forced);
  if (attempt.purpose == Purpose::preview) {
    // The slower they come, the longer they rest, so they never take most of a device's time.
    next_preview_ = Clock::now() + (Clock::now() - attempt.began);
    previewed_to_ = attempt.window_end;
    if (!result.silent && !result.doubtful) say(Type::partial, fresh, attempt.window_end, result);
    return;
  }
  // The model may take the forced text for all that there is. Without it, it has no such excuse.
  if (attempt.forced > 0 && (result.doubtful || result.truncated || result.silent ||
                             letters_of(recogniser_.tokenizer().decode(fresh)).empty())) {
    context_.clear();
    return;
  }
  if (!settled_) {
    language_ = result.language;
    settled_ = may_settle_ && !result.silent && !result.guesses.empty() &&
               result.guesses.front().probability >= 0.8 &&
               attempt.window_end - attempt.window_begin >= samples_in(2);
  }
  attempt.purpose == Purpose::whole ? take_whole(attempt, result) : take_part(attempt, result);
}

void Captioner::take_whole(const Attempt& attempt, const WindowResult& result) {
  const auto fresh = std::span(result.tokens).subspan(attempt.forced);
  const int64_t end = chores_[attempt.chores - 1].end;
  say(Type::final, result.silent ? fresh.first(0) : fresh, end, result);
  if (result.silent || result.doubtful || !settled_) {
    context_.clear();
  } else {
    context_.push_back(
        {context_.empty() ? attempt.window_begin : final_to_, {fresh.begin(), fresh.end()}});
  }
  final_to_ = std::max(final_to_, attempt.window_end);
  const auto covered = chores_.begin() + attempt.chores;
  chores_.erase(std::remove_if(chores_.begin(), covered,
                               [](const Chore& c) { return c.kind == Chore::Kind::phrase; }),
                covered);
}

void Captioner::take_part(const Attempt& attempt, const WindowResult& result) {
  const auto fresh = std::span(result.tokens).subspan(attempt.forced);
  const int64_t sure_to = attempt.window_end - unsure_tail;
  std::vector<TokenWord> words;
  std::vector<double> starts;
  if (!result.silent && result.alignment.rows > 0) {
    words = split_words(recogniser_.tokenizer(), fresh);
    starts = align_rows(result.alignment, seconds_of(attempt.window_end - attempt.window_begin));
  }
  const auto start_of = [&](size_t token) {
    return attempt.window_begin + samples_in(starts[attempt.forced + token]);
  };
  while (!words.empty() && start_of(words.back().end) > sure_to) words.pop_back();

  const int64_t cut = words.empty() ? 0 : start_of(words.back().end);
  const auto kept = fresh.first(words.empty() ? 0 : words.back().end);
  if (cut < phrase_begin() + samples_in(1)) {
    // No words, or none with a believable time. Moving on regardless is what bounds the work.
    say(Type::final, result.silent ? kept : fresh, attempt.window_end, result);
    context_.clear();
    final_to_ = result.silent ? sure_to : attempt.window_end;
    return;
  }
  say(Type::final, kept, cut, result);
  for (const TokenWord& word : words) {
    context_.push_back({context_.empty() ? attempt.window_begin : start_of(word.first),
                        {kept.begin() + word.first, kept.begin() + word.end}});
  }
  final_to_ = cut;
  if (options_.previews) say(Type::partial, fresh.subspan(kept.size()), attempt.window_end, result);
}

}  // namespace harken
