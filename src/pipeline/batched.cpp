// Windows go to the recogniser as fast as it has room, and come back in any order. Each detects its
// own language, so only one that seems to hold two, or that differs from the last, is heard twice.
#include <algorithm>
#include <list>
#include <map>
#include <set>
#include <utility>

#include "pipeline/job.h"
#include "pipeline/languages.h"
#include "pipeline/review.h"
#include "pipeline/sentences.h"
#include "pipeline/survey.h"
#include "pipeline/window_source.h"
#include "runtime/queue_share.h"

namespace harken::pipeline {
namespace {

constexpr int most_attempts = 5;
constexpr double shortest_phrase = 0.5;
constexpr double shortest_switch = 2;
constexpr double long_without_words = 10;
constexpr double rounding = 0.002;  // Progress is in whole milliseconds.

// A window on its way through the recogniser.
struct Piece {
  SpokenWindow window;
  std::string language;  // Once it is decided.
  std::string expected;  // Before that, for a retry. Otherwise it is the job's.
  int attempt = 1;
  double pace = 0;       // Of the text before it, or around a retry.
  bool plain = false;    // A last try, without timestamps or a prompt.
  bool counted = false;  // In the vote.
  Survey::Look look;
  std::optional<Activity> activity;
  std::optional<runtime::Ticket> pending;
  std::optional<runtime::Heard> result;
  std::optional<runtime::Heard> rival;  // In the detected language, while the expected is tried.
};

using Pieces = std::list<Piece>;

bool is_last_chance(const Piece& piece) { return piece.plain || piece.attempt >= most_attempts; }

// Only a likely text will be believed, so it is worth one try.
bool is_unheard(const Window& window) {
  return window.speech_seconds() < brief_speech && !window.certain();
}

bool is_plainly_spoken(const Piece& piece) {
  return piece.window.audio.speech_seconds() >= 10 * brief_speech && !piece.result->quality.silent;
}

class Batched {
 public:
  explicit Batched(Job& job)
      : job_(job), source_(job), share_(job.recogniser.queued, job.recogniser.capacity()) {
    if (!job.language.empty()) written_[job.language] = resumed_at_;
  }

  void run() {
    while (!exhausted_ || !pieces_.empty()) {
      job_.throw_if_cancelled();
      const bool fed = feed();
      const bool collected = collect();
      count_votes();
      survey_ahead();
      decide_languages();
      finish_pieces();
      share_.hold(static_cast<int>(pieces_.size()));
      job_.reporter.advance(frontier());
      if (!fed && !collected) job_.wait();
    }
    if (const std::string doubt = vote_.doubt(); !doubt.empty() && has_text_)
      job_.reporter.warn(doubt);
  }

 private:
  [[nodiscard]] bool wants_audio() const {
    const auto running = [](const Piece& piece) {
      return piece.pending || !piece.look.tickets.empty();
    };
    return !exhausted_ && (share_.has_room() || std::ranges::none_of(pieces_, running));
  }

  bool feed() {
    if (!wants_audio()) return job_.give_back_core(), false;
    if (auto window = job_.may_prove_short() ? std::nullopt : source_.take()) {
      Piece piece{std::move(*window)};
      if (!was_reported(piece.window.audio.on_clock()))
        submit(pieces_.emplace_back(std::move(piece)));
      job_.give_back_core();
    } else if (source_.ended()) {
      exhausted_ = true;
    } else if (source_.ready()) {
      source_.read();
    } else {
      return false;
    }
    return true;
  }

  // A resumed job listens from the beginning, since where a window is cut depends on all that came
  // before. It decodes no window that was finished, and the whole of one that was being retried.
  [[nodiscard]] bool was_reported(Span span) const {
    return span.start < resumed_at_ && span.end <= resumed_at_ + rounding;
  }

  void submit(Piece& piece) {
    const Window& window = piece.window.audio;
    if (!piece.activity) piece.activity = std::exchange(piece.window.activity, {});
    if (!piece.activity) piece.activity.emplace(window);
    runtime::Request request = job_.request(window, job_.prompt);
    normalise_level(window, request.samples);
    if (!piece.expected.empty()) request.language = piece.expected;
    if (!piece.language.empty()) request.language = piece.language;
    request.may_switch = piece.language.empty() && !job_.language_named;
    request.checks_language = !piece.counted && job_.language_named;
    if (is_unheard(window)) {
      request.preview = true;
      request.search.temperatures.resize(1);
    }
    request.key = request.key * (most_attempts + 1) + piece.attempt;
    request.retry = piece.attempt > 1;
    request.divisible = job_.options.vad && !is_last_chance(piece);
    request.align |= piece.activity->has_break();
    if (job_.options.vad) request.finish_before = window.speech_end() - shortest_phrase;
    if (piece.plain) {
      request.prompt.clear();
      request.search.timestamps = false;
    }
    piece.result.reset();
    piece.pending = job_.submit(std::move(request));
  }

  bool collect() {
    bool any = false;
    for (Piece& piece : pieces_) {
      if (!piece.pending || !piece.pending->ready()) continue;
      piece.result = std::exchange(piece.pending, std::nullopt)->take();
      if (piece.result->language.empty()) piece.result->language = job_.traits.languages.front();
      any = true;
    }
    return any;
  }

  [[nodiscard]] Review reviewed(const Piece& piece) const {
    return review(piece.window.audio, *piece.result,
                  {job_.options.vad, is_last_chance(piece), job_.prompt_tokens(), piece.pace});
  }

  // What a window's language is worth. The detector misses singing, and hears voices in noise.
  [[nodiscard]] double spoken_seconds(const Piece& piece) const {
    const double speech = piece.window.audio.speech_seconds();
    if (is_plainly_spoken(piece)) return speech;
    const auto [phrases, missed] = reviewed(piece);
    double written = 0;
    for (const runtime::Phrase& phrase : phrases) written += phrase.span.length();
    return phrases.empty() && missed.empty() ? 0 : std::max(speech, written / 2);
  }

  // In the recording's order, so that the outcome does not depend on which finished first.
  void count_votes() {
    for (auto piece = pieces_.begin(); piece != pieces_.end();) {
      if (piece->counted) {
        ++piece;
        continue;
      }
      if (!piece->result) return;
      const double spoken = spoken_seconds(*piece);
      const auto stretches = spoken > 0
                                 ? survey_.examine(piece->look, piece->window.audio, *piece->result)
                                 : std::vector<Stretch>();
      if (!stretches) return;
      if (!stretches->empty()) {
        for (const Stretch& stretch : *stretches) split_off(piece, stretch);
        piece = pieces_.erase(piece);
      } else {
        count(*piece, spoken);
      }
      if (job_.language.empty() && vote_.settled()) job_.language = vote_.winner().code;
    }
    if (exhausted_ && job_.language.empty()) job_.language = vote_.winner().code;
  }

  // One survey after another would leave the recogniser idle.
  void survey_ahead() {
    for (Piece& piece : pieces_) {
      if (piece.counted || piece.look.stage == Survey::Look::Stage::needless) continue;
      if (piece.result && is_plainly_spoken(piece))
        survey_.anticipate(piece.look, piece.window.audio, *piece.result);
    }
  }

  void count(Piece& piece, double spoken) {
    piece.counted = true;
    const runtime::Heard& result = *piece.result;
    piece.pace =
        std::exchange(paces_[result.language], pace_of(piece.window.audio, result.phrases));
    if (spoken == 0 || (job_.language.empty() && result.guesses.empty())) {
      piece.language = result.language;
    } else if (!job_.language_named) {
      vote_.add(result.guesses, spoken);
    } else if (is_sure_of_language(result, spoken)) {
      warn_if_other(result.guesses[0].code, piece.window.audio);
    }
  }

  void warn_if_other(const std::string& spoken, const Window& window) {
    if (spoken == job_.language) return;
    job_.reporter.warn_of_stretch(other_language_warning(spoken, job_.language), window.on_clock());
  }

  void split_off(Pieces::iterator whole, const Stretch& stretch) {
    Piece& piece = *pieces_.insert(
        whole, {.window = {whole->window.audio.slice(stretch.frames.first, stretch.frames.last),
                           whole->window.speaker},
                .language = job_.language_named ? job_.language : stretch.language.code,
                .counted = true});
    const Window& window = piece.window.audio;
    job_.language_named ? warn_if_other(stretch.language.code, window)
                        : vote_.add({stretch.language}, window.speech_seconds());
    submit(piece);
  }

  // Each window is held against the one before it, and a retry against the one that it came from.
  void decide_languages() {
    bool in_turn = !job_.language.empty();
    for (Piece& piece : pieces_) {
      if (!piece.language.empty() && !piece.rival) continue;
      if (piece.attempt > 1) {
        decide(piece, piece.expected);
      } else if (in_turn = in_turn && piece.counted && decide(piece, job_.language); in_turn) {
        job_.language = piece.language;
        spoken_.insert(piece.language);
      }
    }
  }

  // False if it has to wait.
  bool decide(Piece& piece, const std::string& expected) {
    if (!piece.result) return false;
    if (piece.rival) {
      const bool brief = piece.window.audio.seconds() < shortest_switch;
      if (!brief && beats_expected(*piece.rival, *piece.result))
        piece.result = std::move(piece.rival);
      piece.rival.reset();
    } else if (const runtime::Heard& result = *piece.result;
               result.language != expected && !result.guesses.empty() &&
               !(spoken_.contains(result.language) &&
                 is_sure_of_language(result, spoken_seconds(piece)))) {
      piece.rival = std::move(piece.result);
      piece.language = expected;
      submit(piece);
      return false;
    }
    piece.language = piece.result->language;
    return true;
  }

  void finish_pieces() {
    for (auto piece = pieces_.begin(); piece != pieces_.end();) {
      if (!piece->result || piece->language.empty() || piece->rival) {
        ++piece;
      } else {
        finish(*piece);
        piece = pieces_.erase(piece);
      }
    }
  }

  void finish(const Piece& piece) {
    const Window& window = piece.window.audio;
    const runtime::Heard& result = *piece.result;
    // A scrap that the model first passed over and now cannot make out is a breath or an "um".
    if (piece.attempt > 1 && result.quality.doubtful && window.speech_seconds() < brief_speech)
      return;
    const auto [phrases, missed] = reviewed(piece);
    write(piece, phrases);
    if (job_.language_named && piece.attempt > 1 && !phrases.empty() &&
        is_sure_of_language(result, window.speech_seconds())) {
      warn_if_other(result.guesses[0].code, window);
    }
    if (!result.warning.empty()) job_.reporter.warn(result.warning);
    if (result.quality.doubtful && !phrases.empty()) {
      job_.reporter.warn("the text is doubtful", window.on_clock());
    }
    if (phrases.empty() && missed.empty() && window.seconds() >= long_without_words) {
      job_.reporter.warn_of_stretch(skipped_warning, window.on_clock());
    }
    for (const FrameRange range : missed) {
      Window part = window.slice(range.first, range.last);
      if (part.silent() || was_reported(part.on_clock())) continue;
      if (!is_last_chance(piece)) {
        retry(piece, std::move(part), std::max(piece.pace, pace_of(window, phrases)));
      } else if (part.speech_seconds() >= brief_speech) {
        job_.reporter.warn("no words could be made out in the speech", part.on_clock());
      }
    }
  }

  void write(const Piece& piece, const std::vector<runtime::Phrase>& phrases) {
    if (phrases.empty()) return;
    const Window& window = piece.window.audio;
    const runtime::Heard& result = *piece.result;
    const SegmentMaker maker(job_.traits, window, *piece.activity, result);
    for (const runtime::Phrase& phrase : in_sentences(window, phrases, result.aligned)) {
      const std::string& language =
          phrase.language.empty() || job_.language_named ? result.language : phrase.language;
      for (Segment& segment : maker.make(phrase)) {
        if (was_reported({segment.start, segment.end})) continue;
        if (segment.start < resumed_at_ - shortest_phrase) {
          retry_unreported(piece, segment.end);
          continue;
        }
        segment.start = std::max(segment.start, resumed_at_);
        segment.speaker = piece.window.speaker;
        if (!job_.language_named) segment.language = language;
        written_[language] += segment.end - segment.start;
        has_text_ = true;
        job_.reporter.add(std::move(segment));
      }
    }
    if (!result.model.empty()) job_.reporter.note_model(result.model);
    if (written_.empty()) return;
    const std::string& most =
        std::ranges::max_element(written_, {}, [](const auto& each) { return each.second; })->first;
    job_.reporter.set_language(most, vote_.share_of(most).value_or(1));
  }

  void retry(const Piece& failed, Window part, double pace) {
    const bool whole = part.size() == failed.window.audio.size();
    pieces_.push_back({.window = {std::move(part), failed.window.speaker},
                       .expected = failed.language,
                       .attempt = failed.attempt + 1,
                       .pace = pace,
                       .plain = whole,
                       .counted = true});
    submit(pieces_.back());
  }

  // Another release or device may have ended its segments elsewhere, so that one of ours begins in
  // text that was reported. Only the rest of it is decoded again.
  void retry_unreported(const Piece& piece, double end) {
    const Window& window = piece.window.audio;
    Window rest = window.slice(window.frames_before(resumed_at_), window.frames_before(end));
    if (rest.seconds() >= shortest_phrase) retry(piece, std::move(rest), piece.pace);
  }

  [[nodiscard]] double frontier() const {
    double earliest = source_.frontier();
    for (const Piece& piece : pieces_) {
      earliest = std::min(earliest, piece.window.audio.on_clock().start);
    }
    return earliest;
  }

  Job& job_;
  WindowSource source_;
  runtime::QueueShare share_;
  Pieces pieces_;
  Survey survey_{job_};
  LanguageVote vote_;
  std::map<std::string, double> written_;  // Seconds of text, by language.
  std::map<std::string, double> paces_;    // Of the last window in each language.
  std::set<std::string> spoken_;           // The languages that windows have been found to be in.
  bool has_text_ = false;
  double resumed_at_ = job_.options.resume ? job_.options.resume->position : 0;
  bool exhausted_ = false;
};

}  // namespace

void transcribe_batched(Job& job) { Batched(job).run(); }

}  // namespace harken::pipeline
