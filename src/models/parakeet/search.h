// The search for one window's tokens.
//
// A hypothesis stands on a frame with a state of the predictor. Asked, the joint gives it a token
// or a blank, and a number of frames to move on. A token is fed to the predictor before the next
// question; a blank leaves the state as it is, and moves at least one frame. With one beam this is
// NeMo's greedy search. With more, those on the earliest frame are asked, and only close rivals are
// kept, so clear speech costs little more than with one.
#pragma once

#include "models/parakeet/decoder.h"
#include "models/parakeet/hotwords.h"
#include "models/parakeet/letters.h"
#include "runtime/work.h"

namespace harken::parakeet {

// A hypothesis holds on to one state, and a new one also to its parent's until it has been fed.
inline constexpr int states_per_slot = 2 * max_beam_size;

class Search final : public runtime::Work {
 public:
  // Borrows `config`. It makes the samples ready for the encoder, which takes some time.
  Search(runtime::Request its_request, const Config& config);

  [[nodiscard]] bool done() const override;
  [[nodiscard]] runtime::Heard heard() const override;

  // Adds its rows unless that would pass `most_rows`, and says whether it did.
  bool ask(StepInput& input, int most_rows);
  // Takes its own answers off the front.
  void advance(std::span<const Answer>& answers);

 private:
  struct Emission {
    int token, frame, duration;
    float logprob;
    int previous;  // In `emissions_`, or negative.
  };

  struct Hypothesis {
    float score = 0;  // Without the hotwords' bonus.
    int frame = 0;
    int symbols = 0;    // On this frame.
    int last = -1;      // Its newest emission.
    uint64_t text = 0;  // A hash of its tokens.
    int state = -1;     // Within the slot. Until it is `fed`, that of its parent.
    bool fed = false;
    Hotwords::Match match;

    [[nodiscard]] float rank() const { return score + match.bonus; }
  };

  [[nodiscard]] int earliest() const;
  void extend(const Hypothesis& from, const Answer& answer);
  void keep_best();

  const Config& config_;
  std::vector<int> hops_;  // Where in the window each hop that the encoder gets has come from.
  int frames_;
  Hotwords hotwords_;
  Script script_;  // Of the language, where that is known.
  float margin_;
  int steps_ = 0;
  std::vector<Emission> emissions_;
  std::vector<Hypothesis> beams_{1};
  std::vector<Hypothesis> candidates_;  // For the next beams.
};

}  // namespace harken::parakeet
