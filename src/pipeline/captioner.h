#pragma once

#include <chrono>
#include <deque>
#include <future>
#include <optional>
#include <vector>

#include "decode/recogniser.h"
#include "live/turn_finder.h"

namespace harken {

// Turns phrases into text, one window at a time.
//
// A window starts with audio whose text is already final, and that text is forced on the decoder.
// Each phrase is thus heard in context, as it would be in a file, and unbroken speech can be made
// final at any word without anyone knowing exactly where that word ends.
class Captioner {
 public:
  Captioner(Recogniser& recogniser, const LiveOptions& options, std::deque<Chore>& chores,
            std::function<void(const LiveEvent&)> emit);
  ~Captioner();

  void add_audio(std::span<const float> samples);
  // Takes in a window that has finished, does the chores that are ready, and starts the next.
  void work();
  // Waits a moment for the window under way. Returns false when there is none.
  bool wait();
  [[nodiscard]] int64_t heard() const { return first_ + std::ssize(audio_); }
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
    size_t forced;  // Tokens of context.
    int chores;     // How many it covers.
    std::future<WindowResult> result;
    std::shared_ptr<std::atomic<bool>> cancel;
    Clock::time_point began;
  };

  // Final text, and where its audio starts.
  struct Piece {
    int64_t begin = 0;
    std::vector<int> tokens;
  };

  [[nodiscard]] int64_t phrase_begin() const;
  void start_next();
  void submit(Purpose purpose, int64_t end, int chores);
  void take(const Attempt& attempt, const WindowResult& result);
  void take_whole(const Attempt& attempt, const WindowResult& result);
  void take_part(const Attempt& attempt, const WindowResult& result);
  void say(LiveEvent::Type type, std::span<const int> tokens, int64_t end,
           const WindowResult& result);
  void forget_old_audio();

  Recogniser& recogniser_;
  LiveOptions options_;
  std::deque<Chore>& chores_;
  std::function<void(const LiveEvent&)> emit_;
  std::vector<int> prompt_;
  std::vector<std::string> warnings_;  // For the next final text.
  std::string language_;               // Of the context, or for good once it is settled.
  bool settled_ = false;
  bool may_settle_ = true;

  std::vector<float> audio_;
  int64_t first_ = 0;     // The position of audio_[0].
  int64_t final_to_ = 0;  // All speech before this has its final text.
  int64_t previewed_to_ = 0;
  bool previewing_ = false;  // A preview is on show.
  Clock::time_point next_preview_;
  std::deque<Piece> context_;
  std::optional<Attempt> attempt_;
};

}  // namespace harken
