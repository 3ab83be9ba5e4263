// Windows go to the recogniser as fast as it has room, and come back in any order. Until the
// language is settled each detects its own, so only one that guessed otherwise is decoded twice.
#include <algorithm>
#include <list>
#include <utility>

#include "audio/levels.h"
#include "pipeline/job.h"
#include "pipeline/language_vote.h"
#include "pipeline/review.h"
#include "pipeline/window_source.h"
#include "runtime/queue_share.h"

namespace harken::pipeline {
namespace {

constexpr int most_attempts = 5;
constexpr double sure_language = 0.5;
constexpr double shortest_phrase = 0.5;
constexpr double rounding = 0.002;  // Progress is in whole milliseconds.

// A window on its way through the recogniser.
struct Piece {
  SpokenWindow window;
  std::vector<int> context;
  std::string language;  // Overrides the job's.
  int attempt = 1;
  bool plain = false;    // A last try, without timestamps or a prompt.
  bool counted = false;  // In the vote.
  std::optional<Activity> activity;
  std::optional<runtime::Ticket> pending;
  std::optional<runtime::Heard> result;
};

bool is_last_chance(const Piece& piece) { return piece.plain || piece.attempt == most_attempts; }

// Whisper hears best at the level that most recordings have.
void normalise_level(const Window& window, std::vector<float>& samples) {
  const float loudest = std::ranges::max(window.frames, {}, &Frame::level).level;
  const float gain = std::clamp(loudest, 0.05F, 1.0F) / std::max(loudest, audio::silent_level);
  for (float& sample : samples) sample *= gain;
}

class Batched {
 public:
  explicit Batched(Job& job)
      : job_(job), source_(job), share_(job.recogniser.queued, job.recogniser.capacity()) {}

  void run() {
    while (!exhausted_ || !pieces_.empty()) {
      job_.throw_if_cancelled();
      const bool fed = feed();
      const bool collected = collect();
      count_votes();
      finish_pieces();
      share_.hold(static_cast<int>(pieces_.size()));
      job_.reporter.advance(frontier());
      if (!fed && !collected) job_.wait();
    }
  }

 private:
  [[nodiscard]] bool wants_audio() const {
    const auto running = [](const Piece& piece) { return piece.pending.has_value(); };
    return !exhausted_ && (share_.has_room() || std::ranges::none_of(pieces_, running));
  }

  bool feed() {
    if (!wants_audio()) return false;
    if (auto window = job_.may_prove_short() ? std::nullopt : source_.take()) {
      Piece piece{std::move(*window), std::exchange(job_.prompt, {})};
      if (!was_reported(piece.window.audio.on_clock()))
        submit(pieces_.emplace_back(std::move(piece)));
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
    runtime::Request request = job_.request(window, piece.context);
    normalise_level(window, request.samples);
    if (!piece.language.empty()) request.language = piece.language;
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
      any = true;
    }
    return any;
  }

  // In the recording's order, so that the outcome does not depend on which finished first.
  void count_votes() {
    if (!job_.language.empty()) return;
    for (Piece& piece : pieces_) {
      if (piece.counted) continue;
      if (!piece.result) return;
      piece.counted = true;
      vote_.add(*piece.result, piece.window.audio.speech_seconds());
      if (job_.follows_language) follow_language(piece);
      if (!job_.follows_language && vote_.settled()) return settle_language();
    }
    if (exhausted_ && !job_.follows_language) settle_language();
  }

  void settle_language() {
    const runtime::LanguageGuess winner = vote_.winner();
    job_.language = winner.code.empty() ? "en" : winner.code;
    job_.reporter.set_language(job_.language, winner.probability);
  }

  // A short or unclear window is more likely in the language of the one before than in its guess.
  void follow_language(Piece& piece) {
    const runtime::Heard& result = *piece.result;
    const bool sure = !result.guesses.empty() && result.guesses[0].probability >= sure_language;
    if ((sure && !result.quality.silent) || recent_language_.empty())
      recent_language_ = result.language;
    piece.language = recent_language_;
    const runtime::LanguageGuess winner = vote_.winner();
    job_.reporter.set_language(winner.code, winner.probability);
  }

  void finish_pieces() {
    for (auto piece = pieces_.begin(); piece != pieces_.end();) {
      if (piece->language.empty()) piece->language = job_.language;
      if (!piece->result || piece->language.empty()) {
        ++piece;
      } else if (!piece->result->guesses.empty() && piece->result->language != piece->language) {
        submit(*piece++);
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
    const bool last_chance = is_last_chance(piece);
    const auto [phrases, missed] = review(window, result, {job_.options.vad, last_chance});

    const SegmentMaker maker(job_.traits, window, *piece.activity, result);
    for (const runtime::Phrase& phrase : phrases) {
      for (Segment& segment : maker.make(phrase)) {
        if (was_reported({segment.start, segment.end})) continue;
        segment.start = std::max(segment.start, resumed_at_);
        segment.speaker = piece.window.speaker;
        if (job_.follows_language || result.language != job_.language)
          segment.language = result.language;
        job_.reporter.add(std::move(segment));
      }
    }
    if (!phrases.empty() && !result.model.empty()) job_.reporter.note_model(result.model);
    if (!result.warning.empty()) job_.reporter.warn(result.warning);
    if (result.quality.doubtful && !phrases.empty()) {
      job_.reporter.warn("the text is doubtful", window.on_clock());
    }
    for (const FrameRange range : missed) {
      Window part = window.slice(range.first, range.last);
      if (part.silent() || was_reported(part.on_clock())) continue;
      if (!last_chance) {
        retry(piece, std::move(part), range.first == 0);
      } else if (part.speech_seconds() >= brief_speech) {
        job_.reporter.warn("no words could be made out in the speech", part.on_clock());
      }
    }
  }

  void retry(const Piece& failed, Window part, bool at_start) {
    const bool whole = part.size() == failed.window.audio.size();
    pieces_.push_back({.window = {std::move(part), failed.window.speaker},
                       .context = at_start ? failed.context : std::vector<int>(),
                       .language = failed.language,
                       .attempt = failed.attempt + 1,
                       .plain = whole,
                       .counted = true});
    submit(pieces_.back());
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
  std::list<Piece> pieces_;
  LanguageVote vote_;
  std::string recent_language_;
  double resumed_at_ = job_.options.resume ? job_.options.resume->position : 0;
  bool exhausted_ = false;
};

}  // namespace

void transcribe_batched(Job& job) { Batched(job).run(); }

}  // namespace harken::pipeline
