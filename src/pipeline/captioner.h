#pragma once

#include <chrono>
#include <deque>
#include <optional>
#include <vector>

#include "pipeline/turn_finder.h"
#include "runtime/recogniser.h"

namespace harken::pipeline {

// Turns phrases into text, one window at a time.
//
// A window starts with audio whose text is already final, and that text is forced on the decoder.
// Each phrase is thus heard in context, as it would be in a file, and unbroken speech can be made
// final at any word without anyone knowing exactly where that word ends.
//
// At most one `Attempt` is under way, for the phrase at the front of `chores`. While the phrase is
// open it gets previews, which change nothing and give way to any other attempt. Once it closes, a
// `whole` attempt makes all its text final. If it stays open for seven seconds, a `part` attempt
// aligns the words and makes final those that are clear of the end. Final text joins `context_` and
// moves `final_to_` on. An attempt that goes wrong with forced text is made again without it.
//
// A phrase that seems to break off in mid-sentence is held back for a moment, and if the speaker
// goes on it becomes the start of the next. One that may be in another language is also heard
// `alone`, and the likelier text is kept.
//
// A model that takes no forced text hears the audio before a `part` cut again instead, and the
// words that it finds there are dropped by their times.
class Captioner {
 public:
  Captioner(runtime::Recogniser& recogniser, const LiveOptions& options, std::deque<Chore>& chores,
            std::function<void(const LiveEvent&)> emit, std::shared_ptr<base::Bell> bell);

  void add_audio(std::span<const float> samples);
  // Takes in a window that has finished, does the chores that are ready, and starts the next.
  // The bell rings when there is a window to take in.
  void work();
  [[nodiscard]] int64_t position() const { return first_ + std::ssize(audio_); }
  // Whether text is held back, which time alone can end, should the audio stop coming.
  [[nodiscard]] bool hesitating() const { return hesitation_.has_value(); }
  // Samples from the oldest that still needs text to the newest.
  [[nodiscard]] int64_t backlog() const;

 private:
  using Clock = std::chrono::steady_clock;

  enum class Purpose {
    preview,
    whole,  // The phrase has ended, and all its text becomes final.
    part,   // It goes on, and all but its newest words become final.
  };

  struct Attempt {
    Purpose purpose;
    int64_t window_begin;
    int64_t window_end;
    size_t forced;    // Tokens of context.
    double repeated;  // Or else the seconds at its start whose text is final.
    int chores;       // How many it covers.
    runtime::Ticket ticket;
    Clock::time_point began;
    bool alone = false;  // With no context and no language.
  };

  struct Outcome {
    Attempt attempt;
    runtime::Heard heard;
  };

  // What a phrase was before it took in the one that hesitated.
  struct Join {
    Outcome held;
    std::vector<Chore> before;
    int64_t resumed;  // Its own beginning.
  };

  // Final text, and where its audio starts.
  struct Piece {
    int64_t begin = 0;
    std::vector<int> tokens;
  };

  [[nodiscard]] int64_t phrase_begin() const;
  void start_next();
  void submit(Purpose purpose, int64_t end, int chores, bool alone = false);
  // What is not final yet.
  [[nodiscard]] std::vector<runtime::Token> fresh_tokens(const Attempt& attempt,
                                                         const runtime::Heard& heard) const;
  void take(const Attempt& attempt, const runtime::Heard& heard);
  [[nodiscard]] bool passed_over(const Chore& chore, const Attempt& attempt,
                                 const runtime::Heard& heard) const;
  // If the text lacks either side of a hesitation, makes the earlier one final and returns true.
  bool undo_failed_join(const Attempt& attempt, const runtime::Heard& heard);
  void follow_language(const Attempt& attempt, const runtime::Heard& heard);
  void accept(const Attempt& attempt, const runtime::Heard& heard);
  [[nodiscard]] bool breaks_off(const Attempt& attempt, const runtime::Heard& heard) const;
  // False while it is open whether the speaker will go on.
  bool end_hesitation();
  void end_chore(const Chore& chore);
  void take_whole(const Attempt& attempt, const runtime::Heard& heard);
  void take_part(const Attempt& attempt, const runtime::Heard& heard);
  void say(LiveEvent::Type type, std::span<const runtime::Token> tokens, int64_t end,
           const runtime::Heard& heard);
  void forget_old_audio();

  runtime::Recogniser& recogniser_;
  LiveOptions options_;
  std::deque<Chore>& chores_;
  std::function<void(const LiveEvent&)> emit_;
  std::shared_ptr<base::Bell> bell_;
  std::vector<int> prompt_;
  std::vector<std::string> warnings_;  // For the next final text.
  std::vector<runtime::Primer> primers_;
  std::string language_;   // Of the context, or until another is proved once it is settled.
  std::string warned_of_;  // What was last heard in place of a named language.
  bool named_ = false;
  bool settled_ = false;
  bool may_settle_ = true;

  std::vector<float> audio_;
  int64_t first_ = 0;     // The position of audio_[0].
  int64_t final_to_ = 0;  // All speech before this has its final text.
  int64_t previewed_to_ = 0;
  bool previewing_ = false;     // A preview is on show.
  std::vector<int> last_word_;  // Before the last `part` cut.
  // Not with a model that pays only for the audio, and that could pass over one of the phrases.
  bool shares_windows_ = true;
  int64_t singly_to_ = 0;  // Nor before this position, where sharing went wrong.
  bool retrying_ = false;  // The last attempt got no text.
  Clock::time_point next_preview_, held_until_;
  std::deque<Piece> context_;
  std::optional<Attempt> attempt_;
  std::optional<Outcome> rival_;       // While its audio is heard alone.
  std::optional<Outcome> hesitation_;  // Held back.
  std::optional<Join> join_;           // Until the joined phrase has been heard.
  std::deque<Chore> turn_ends_;        // Within a phrase that has taken in the one before it.
};

}  // namespace harken::pipeline
