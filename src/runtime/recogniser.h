// The seam between the pipeline, which cuts audio into windows, and whatever turns windows into
// timed text. The pipeline never sees a model's special tokens or attention scores.
#pragma once

#include <string_view>

#include "runtime/queue_share.h"
#include "runtime/work.h"

namespace harken::runtime {

struct Traits {
  std::string name;                    // For messages.
  double longest_window = 0;           // In seconds.
  std::vector<std::string> languages;  // Codes. With more than one, it detects which is spoken.
  bool translates = false;
  size_t context_tokens = 0;  // The longest prompt. With none, it takes no prefix either.
  int vocabulary = 0;         // Every token's id is below this.
  double token_lead = 0;      // Seconds by which an aligned token comes before its sound.
  bool boosts = false;        // It favours Request::hotwords.
  bool samples = true;  // It has temperatures, and the thresholds that lead from one to the next.
  bool suppresses = false;  // It follows SearchOptions::suppress_tokens.

  [[nodiscard]] size_t window_samples() const {
    return static_cast<size_t>(longest_window * sample_rate);
  }
};

// Safe to use from several threads.
class Recogniser {
 public:
  virtual ~Recogniser() = default;
  [[nodiscard]] virtual const Traits& traits() const = 0;
  // Text as the tokens of a prompt.
  [[nodiscard]] virtual std::vector<int> tokenize(std::string_view text) const = 0;
  // How many windows run at once. Callers bound their own queues by it, through `queued`.
  [[nodiscard]] virtual int capacity() const = 0;
  // Returns at once, and rings `bell`, if there is one, when the ticket is ready.
  virtual Ticket submit(Request request, std::shared_ptr<base::Bell> bell) = 0;

  QueueShare::Totals queued;
};

}  // namespace harken::runtime
