#include "pipeline/captioner.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "pipeline/languages.h"
#include "pipeline/letters.h"
#include "pipeline/options.h"
#include "pipeline/sentences.h"
#include "pipeline/words.h"

namespace harken::pipeline {
namespace {

using Type = LiveEvent::Type;

// The detector is late to hear a soft start, and early to give up on a soft end.
constexpr int64_t lead_in = samples_in(0.3);
constexpr int64_t lead_out = samples_in(0.2);
// Leaves three seconds of the promised ten for decoding.
constexpr int64_t longest_wait = samples_in(7);
constexpr double most_at_once_share = 2.0 / 3;  // Of a window. The rest is for context.
// Words this near the end of unbroken speech may be cut off or misheard.
constexpr int64_t unsure_tail = samples_in(1.2);
constexpr int64_t longest_gap = samples_in(3);     // That context reaches across.
constexpr int64_t repeated_audio = samples_in(2);  // For a model that takes no forced text.
constexpr int64_t preview_every = samples_in(0.5);
constexpr size_t most_context_tokens = 80;
constexpr size_t most_prompt_tokens = 120;
constexpr double time_slack = 0.3;
constexpr int64_t longest_hesitation = samples_in(2);

std::vector<int> spoken_ids(std::span<const runtime::Token> tokens, const TokenWord& word) {
  return ids_of(tokens.subspan(word.first_spoken, word.end_spoken - word.first_spoken));
}

bool is_turn_end(const Chore& chore) { return chore.kind == Chore::Kind::end_turn; }

const std::string& language_of(const runtime::Heard& heard) {
  const bool shown = !heard.phrases.empty() && !heard.phrases.back().language.empty();
  return shown ? heard.phrases.back().language : heard.language;
}

}  // namespace

Captioner::Captioner(runtime::Recogniser& recogniser, const LiveOptions& options,
                     std::deque<Chore>& chores, std::function<void(const LiveEvent&)> emit,
                     std::shared_ptr<base::Bell> bell)
    : recogniser_(recogniser),
      options_(options),
      chores_(chores),
      emit_(std::move(emit)),
      bell_(std::move(bell)),
      language_(chosen_language(recogniser.traits(), {.language = options.language})) {
  may_settle_ = language_ != many_languages;
  if (!may_settle_) language_.clear();
  named_ = settled_ = !language_.empty();
  shares_windows_ = recogniser.traits().samples;
  options_.search.timestamps = false;
  prompt_ = encode_typed(recogniser, closed_list(options.hotwords) + " " + options.prompt);
  primers_ = primers_for(options.language, options.task, !options.prompt.empty());
  const size_t room = std::min(most_prompt_tokens, recogniser.traits().context_tokens);
  if (prompt_.size() > room) {
    warnings_.push_back(
        fmt::format("the prompt and hotwords are trimmed to the last {} of their {} tokens", room,
                    prompt_.size()));
    prompt_.erase(prompt_.begin(), prompt_.end() - static_cast<ptrdiff_t>(room));
  }
}

void Captioner::add_audio(std::span<const float> samples) {
  audio_.insert(audio_.end(), samples.begin(), samples.end());
}

int64_t Captioner::phrase_begin() const { return std::max(chores_.front().begin, final_to_); }

int64_t Captioner::backlog() const { return chores_.empty() ? 0 : position() - phrase_begin(); }

void Captioner::work() {
  if (attempt_ && attempt_->ticket.ready()) {
    const Attempt attempt = *std::exchange(attempt_, std::nullopt);
    take(attempt, attempt.ticket.take());
  }
  if (attempt_ && attempt_->purpose == Purpose::preview &&
      (!chores_.front().open || backlog() >= longest_wait)) {
    attempt_.reset();
  }
  if (attempt_ || (hesitation_ && !end_hesitation())) return;

  for (; !turn_ends_.empty() && turn_ends_.front().end <= final_to_; turn_ends_.pop_front())
    end_chore(turn_ends_.front());
  for (; !chores_.empty() && chores_.front().kind != Chore::Kind::phrase; chores_.pop_front())
    end_chore(chores_.front());
  forget_old_audio();
  if (!chores_.empty()) start_next();
}

void Captioner::end_chore(const Chore& chore) {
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

bool Captioner::end_hesitation() {
  const auto covered = chores_.begin() + hesitation_->attempt.chores;
  const int64_t limit = covered[-1].end + longest_hesitation;
  const auto next =
      options_.merge_turns ? std::find_if_not(covered, chores_.end(), is_turn_end) : covered;
  if (next == chores_.end() && position() < limit && Clock::now() < held_until_) return false;
  const Outcome held = *std::exchange(hesitation_, std::nullopt);
  if (next == chores_.end() || next->kind != Chore::Kind::phrase || next->begin > limit) {
    take_whole(held.attempt, held.heard);
  } else {
    join_ = {held, {chores_.begin(), next}, next->begin};
    next->begin = chores_.front().begin;
    std::copy_if(chores_.begin(), next, std::back_inserter(turn_ends_), is_turn_end);
    chores_.erase(chores_.begin(), next);
  }
  return true;
}

void Captioner::forget_old_audio() {
  const int64_t next = chores_.empty() ? position() : phrase_begin();
  if (next - final_to_ > longest_gap) context_.clear();
  const int64_t needed = context_.empty() ? next - repeated_audio : context_.front().begin;
  if (needed - first_ > std::max(samples_in(5), std::ssize(audio_) / 4)) {
    audio_.erase(audio_.begin(), audio_.begin() + (needed - first_));
    first_ = needed;
  }
}

void Captioner::start_next() {
  const int64_t most_at_once =
      std::llround(most_at_once_share * recogniser_.traits().longest_window * sample_rate);
  const Chore& phrase = chores_.front();
  const int64_t begin = phrase_begin();
  const int64_t end = phrase.open ? position() : phrase.end;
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
  int64_t limit = position();
  for (int i = 1; i < std::ssize(chores_); ++i) {
    const Chore& next = chores_[i];
    if (next.kind == Chore::Kind::end_turn && options_.merge_turns && may_settle_) continue;
    if (next.kind == Chore::Kind::flush) limit = next.end;
    if (!shares_windows_ || begin < singly_to_ || next.kind != Chore::Kind::phrase || next.open ||
        next.end - begin > most_at_once || next.begin - chores_[last].end > longest_gap) {
      break;
    }
    last = i;
  }
  submit(Purpose::whole, std::min(chores_[last].end + lead_out, limit), last + 1);
}

void Captioner::submit(Purpose purpose, int64_t end, int chores, bool alone) {
  const runtime::Traits& traits = recogniser_.traits();
  if (traits.context_tokens == 0) context_.clear();
  runtime::Request request{.task = options_.task, .prompt = prompt_, .search = options_.search};
  if (traits.boosts) request.hotwords = options_.hotwords;
  request.candidates = language_candidates(options_.language);
  request.primers = primers_;
  size_t forced = 0;
  for (const Piece& piece : context_) forced += piece.tokens.size();
  while (!context_.empty() &&
         (forced > most_context_tokens ||
          std::cmp_greater(end - context_.front().begin, traits.window_samples()))) {
    forced -= context_.front().tokens.size();
    context_.pop_front();
  }
  const bool in_context = !context_.empty() && !alone;
  for (const Piece& piece : context_) {
    if (in_context)
      request.prefix.insert(request.prefix.end(), piece.tokens.begin(), piece.tokens.end());
  }
  const int64_t opening = chores_.front().begin - lead_in;
  int64_t begin = in_context ? context_.front().begin : std::max(opening, final_to_);
  const bool repeats = traits.context_tokens == 0 && chores_.front().begin < final_to_;
  if (repeats) begin = std::max({opening, final_to_ - repeated_audio, first_});
  end = std::max(end, begin);
  request.samples.assign(audio_.begin() + (begin - first_), audio_.begin() + (end - first_));
  if (in_context || (settled_ && !alone)) {
    request.language = language_;
    request.checks_language = purpose != Purpose::preview;
    request.may_switch = !named_ && request.checks_language;
  }
  if (purpose == Purpose::preview) {
    request.search.beam_size = 1;
    request.search.temperatures = {0};
  }
  request.key = begin;
  request.align =
      purpose == Purpose::part || repeats || chores > 1 || (join_ && purpose != Purpose::preview);
  request.preview = purpose == Purpose::preview;
  request.retry = retrying_;
  request.urgent = purpose != Purpose::preview;
  attempt_ = {purpose,
              begin,
              end,
              in_context ? forced : 0,
              repeats ? seconds_of(final_to_ - begin) : 0,
              chores,
              recogniser_.submit(std::move(request), bell_),
              Clock::now(),
              alone};
}

void Captioner::say(Type type, std::span<const runtime::Token> tokens, int64_t end,
                    const runtime::Heard& heard) {
  std::string text = text_of(tokens);
  if (!has_letters(text)) {
    if (!previewing_) return;
    text.clear();
    type = Type::partial;  // There is nothing to say, but the last guess must go.
  }
  previewing_ = type == Type::partial && !text.empty();
  const int64_t begin = phrase_begin();
  LiveEvent event{type, text, seconds_of(begin), seconds_of(std::max(begin, end)),
                  named_ ? language_ : language_of(heard)};
  if (type == Type::final) {
    event.warnings = std::exchange(warnings_, {});
    if (!heard.warning.empty()) event.warnings.push_back(heard.warning);
    if (heard.quality.doubtful) event.warnings.emplace_back("the text is doubtful");
  }
  emit_(event);
}

std::vector<runtime::Token> Captioner::fresh_tokens(const Attempt& attempt,
                                                    const runtime::Heard& heard) const {
  std::vector<runtime::Token> tokens;
  for (const runtime::Phrase& phrase : heard.phrases)
    std::ranges::copy(phrase.tokens, std::back_inserter(tokens));
  tokens.erase(tokens.begin(), tokens.begin() + std::min(attempt.forced, tokens.size()));
  size_t repeated = 0;
  for (const TokenWord& word : split_words(tokens)) {
    if (!heard.aligned || attempt.repeated == 0) break;
    const runtime::Span span{tokens[word.first_spoken].span.start,
                             tokens[word.end_spoken - 1].span.end};
    // A word's time moves from one hearing to the next, so near the cut its tokens decide.
    if (std::abs(span.end - attempt.repeated) < time_slack &&
        spoken_ids(tokens, word) == last_word_) {
      repeated = word.end;
      break;
    }
    if (span.start + span.end < 2 * attempt.repeated) repeated = word.end;
  }
  tokens.erase(tokens.begin(), tokens.begin() + static_cast<ptrdiff_t>(repeated));
  return tokens;
}

void Captioner::take(const Attempt& attempt, const runtime::Heard& heard) {
  const std::vector<runtime::Token> fresh = fresh_tokens(attempt, heard);
  if (attempt.purpose == Purpose::preview) {
    // The slower they come, the longer they rest, so they never take most of a device's time.
    next_preview_ = Clock::now() + (Clock::now() - attempt.began);
    previewed_to_ = attempt.window_end;
    if (!heard.quality.silent && !heard.quality.doubtful)
      say(Type::partial, fresh, attempt.window_end, heard);
    return;
  }
  if (attempt.alone) {
    const Outcome expected = *std::exchange(rival_, std::nullopt);
    if (heard.language == language_ ||
        !is_sure_of_language(heard, seconds_of(attempt.window_end - attempt.window_begin)) ||
        !beats_expected(heard, expected.heard)) {
      return accept(expected.attempt, expected.heard);
    }
    context_.clear();
    return accept(attempt, heard);
  }
  // The model may take the forced text for all that there is. Without it, it has no such excuse.
  if (attempt.forced > 0 && (heard.quality.doubtful || heard.quality.truncated ||
                             heard.quality.silent || !has_letters(text_of(fresh)))) {
    context_.clear();
    return;
  }
  // A model with no temperatures has had only the one try.
  retrying_ = !retrying_ && !recogniser_.traits().samples && heard.phrases.empty();
  if (retrying_) return;
  const bool in_doubt = !named_ && !heard.guesses.empty() &&
                        (heard.guesses[0].code != heard.language || may_be_mixed(heard));
  const auto is_lost = [&](const Chore& chore) { return passed_over(chore, attempt, heard); };
  if (attempt.chores > 1 &&
      (in_doubt || std::any_of(chores_.begin(), chores_.begin() + attempt.chores, is_lost))) {
    singly_to_ = attempt.window_end;
    return;
  }
  if (in_doubt && heard.language == language_ && (settled_ || attempt.forced > 0)) {
    rival_ = {attempt, heard};
    return submit(attempt.purpose, attempt.window_end, attempt.chores, true);
  }
  accept(attempt, heard);
}

// The model may leave out one of the phrases in a window. Hardly a word then starts within it.
bool Captioner::passed_over(const Chore& chore, const Attempt& attempt,
                            const runtime::Heard& heard) const {
  if (!heard.aligned || chore.kind != Chore::Kind::phrase) return false;
  const int64_t begin = std::max(chore.begin, final_to_),
                end = std::min(chore.end, attempt.window_end);
  const std::vector<runtime::Token> fresh = fresh_tokens(attempt, heard);
  const auto starts_inside = [&](const TokenWord& word) {
    const int64_t start = attempt.window_begin + samples_in(fresh[word.first].span.start);
    return start >= begin - lead_in && start < end;
  };
  return std::ranges::count_if(split_words(fresh), starts_inside) <
         std::min<int64_t>((end - begin) / sample_rate, 2);
}

bool Captioner::undo_failed_join(const Attempt& attempt, const runtime::Heard& heard) {
  if (!join_) return false;
  const Join join = *std::exchange(join_, std::nullopt);
  const Chore earlier{.begin = chores_.front().begin,
                      .end = join.before[join.held.attempt.chores - 1].end};
  const Chore later{.begin = join.resumed, .end = chores_.front().end};
  if (!passed_over(earlier, attempt, heard) && !passed_over(later, attempt, heard)) return false;
  chores_.front().begin = join.resumed;
  chores_.insert(chores_.begin(), join.before.begin(), join.before.end());
  turn_ends_.resize(turn_ends_.size() - std::ranges::count_if(join.before, is_turn_end));
  take_whole(join.held.attempt, join.held.heard);
  context_.clear();
  return true;
}

void Captioner::follow_language(const Attempt& attempt, const runtime::Heard& heard) {
  const int64_t length = attempt.window_end - attempt.window_begin;
  if (named_) {
    if (!is_sure_of_language(heard, seconds_of(length))) return;
    const std::string& spoken = heard.guesses[0].code;
    if (std::exchange(warned_of_, spoken) != spoken && spoken != language_)
      warnings_.push_back(other_language_warning(spoken, language_));
    return;
  }
  language_ = language_of(heard);
  settled_ |= may_settle_ && !heard.quality.silent && !heard.guesses.empty() &&
              heard.guesses.front().probability >= 0.8 && length >= samples_in(2);
}

void Captioner::accept(const Attempt& attempt, const runtime::Heard& heard) {
  if (undo_failed_join(attempt, heard)) return;
  shares_windows_ = heard.written.code.empty();
  follow_language(attempt, heard);
  if (attempt.purpose == Purpose::part) return take_part(attempt, heard);
  if (!breaks_off(attempt, heard)) return take_whole(attempt, heard);
  hesitation_ = {attempt, heard};
  held_until_ = Clock::now() + std::chrono::seconds(longest_hesitation / sample_rate);
  if (options_.previews)
    say(Type::partial, fresh_tokens(attempt, heard), attempt.window_end, heard);
}

// Text without a stop can be carried on, by a model that is given it.
bool Captioner::breaks_off(const Attempt& attempt, const runtime::Heard& heard) const {
  const std::vector<runtime::Token> fresh = fresh_tokens(attempt, heard);
  const std::string text = text_of(fresh);
  if (heard.quality.silent || !has_letters(text) ||
      attempt.window_end - phrase_begin() >= longest_wait) {
    return false;
  }
  if (!ends_sentence(text)) return recogniser_.traits().context_tokens == 0 || !settled_;
  return text.ends_with("..") || text.ends_with("…") || ends_in_unsure_stop(fresh);
}

void Captioner::take_whole(const Attempt& attempt, const runtime::Heard& heard) {
  const std::vector<runtime::Token> fresh = fresh_tokens(attempt, heard);
  const int64_t end = chores_[attempt.chores - 1].end;
  say(Type::final, std::span(fresh).first(heard.quality.silent ? 0 : fresh.size()), end, heard);
  if (heard.quality.silent || heard.quality.doubtful || !settled_) {
    context_.clear();
  } else {
    context_.push_back({context_.empty() ? attempt.window_begin : final_to_, ids_of(fresh)});
  }
  final_to_ = std::max(final_to_, attempt.window_end);
  const auto covered = chores_.begin() + attempt.chores;
  chores_.erase(std::remove_if(chores_.begin(), covered,
                               [](const Chore& c) { return c.kind == Chore::Kind::phrase; }),
                covered);
}

void Captioner::take_part(const Attempt& attempt, const runtime::Heard& heard) {
  const std::vector<runtime::Token> fresh = fresh_tokens(attempt, heard);
  const int64_t sure_to = attempt.window_end - unsure_tail;
  std::vector<TokenWord> words;
  if (!heard.quality.silent && heard.aligned) words = split_words(fresh);
  const auto at = [&](double seconds) { return attempt.window_begin + samples_in(seconds); };
  const auto end_of = [&](const TokenWord& word) { return at(fresh[word.end - 1].span.end); };
  while (!words.empty() && end_of(words.back()) > sure_to) words.pop_back();

  const int64_t cut = words.empty() ? 0 : end_of(words.back());
  const auto kept = std::span(fresh).first(words.empty() ? 0 : words.back().end);
  if (cut < phrase_begin() + samples_in(1)) {
    // No words, or none with a believable time. Moving on regardless is what bounds the work.
    say(Type::final, heard.quality.silent ? kept : std::span(fresh), attempt.window_end, heard);
    context_.clear();
    final_to_ = heard.quality.silent ? sure_to : attempt.window_end;
    return;
  }
  say(Type::final, kept, cut, heard);
  for (const TokenWord& word : words) {
    context_.push_back({context_.empty() ? attempt.window_begin : at(fresh[word.first].span.start),
                        ids_of(kept.subspan(word.first, word.end - word.first))});
  }
  final_to_ = cut;
  last_word_ = spoken_ids(kept, words.back());
  if (options_.previews)
    say(Type::partial, std::span(fresh).subspan(kept.size()), attempt.window_end, heard);
}

}  // namespace harken::pipeline
