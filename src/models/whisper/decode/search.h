#pragma once

#include <span>
#include <vector>

#include "models/whisper/network/decoder.h"
#include "runtime/heard.h"

namespace harken::whisper {

inline constexpr int max_prompt_tokens = 223;
inline constexpr int max_sampled_tokens = 224;

// Beams share most of their past, so this many cells are nearly always enough for what they sample.
constexpr int usual_beam_cells(int beams) { return (beams + 1) * max_sampled_tokens / 2; }

struct SearchBounds {
  double seconds = 0;   // Of audio, by which a loop is told from real repeats.
  int steps = 0;        // The most tokens to sample.
  bool may_end = true;  // Before that.
};

struct Candidate {
  std::vector<int> tokens;  // The prefix and what was sampled, without the end token.
  std::vector<float> logprobs;
  double sum = 0;  // Of the log-probabilities, the end token's included.
  bool looped = false;
  bool truncated = false;
};

// How many sequences a search at this temperature follows.
int search_width(const SearchOptions& options, double temperature);

// One attempt at a window's text: greedy, by beam, or by sampling. It touches no device: it adds
// rows to a step, and is then shown that step's result.
//
// It first feeds the context, over as many steps as there is room in. From then on every live
// sequence adds one row a step, and each is extended by its own pick, or for beams by the best
// picks of all. A sequence that picks the end token or loops moves to `finished_`. The search is
// done when none is live, when enough beams have finished, or when steps or cells run out.
//
// A sequence is a list of KV cache cells, so beams that share a past share its cells, and no key
// or value is ever copied.
class Search {
 public:
  // `context` is the prompt and the start tokens. `cells` are the search's own until it is done.
  Search(const runtime::Request& request, const SearchBounds& bounds, const SpecialTokens& special,
         std::vector<int> context, int attempt, int slot, std::span<const int> cells);

  // The cells that a search may need, with a context of this many tokens. If `thrifty`, beams get
  // only their usual number.
  static int cells_needed(const runtime::Request& request, const SearchBounds& bounds, int attempt,
                          int context, bool thrifty);

  // Adds nothing when there is no room; a long context is fed over several steps.
  void add_rows(StepInput& input, const DecoderLimits& limits);
  void advance(const StepOutput& output);

  [[nodiscard]] bool reading_context() const { return fed_ < context_.size(); }
  [[nodiscard]] bool done() const { return live_.empty(); }
  [[nodiscard]] bool starved() const { return starved_; }  // It ended for want of cells.
  [[nodiscard]] const Candidate& best() const;
  [[nodiscard]] double no_speech_prob() const { return no_speech_prob_; }

 private:
  struct Sequence {
    Candidate text;
    std::vector<int> cells;  // One for each position that the decoder has seen.
    int lane = 0;            // Which of several samples this is.
    int pick = -1;           // In the step under way.
  };

  void add_context(StepInput& input, const DecoderLimits& limits);
  void add_pick(StepInput& input, Sequence& sequence) const;
  void follow_each(const StepOutput& output);
  void follow_best(const StepOutput& output);
  void extend(const Sequence& parent, Choice choice);
  void take_extended();
  void reclaim_cells();
  int take_cell();

  const runtime::Request& request_;
  SearchBounds bounds_;
  const SpecialTokens& special_;
  std::vector<int> context_;
  int attempt_;
  double temperature_;
  int width_;
  int slot_;
  std::span<const int> cells_;
  std::vector<int> free_;
  size_t fed_ = 0;
  int steps_left_;
  bool starved_ = false;
  int no_speech_pick_ = -1;
  double no_speech_prob_ = 0;
  std::vector<Sequence> live_;
  // The first `extended_` are the next step's. The rest lend their memory to those to come.
  std::vector<Sequence> next_;
  size_t extended_ = 0;
  std::vector<Candidate> finished_;
};

// A pick's best choice. Throws when there is none, which means that the logits were not finite.
Choice first_choice(const StepOutput& output, int pick);

}  // namespace harken::whisper
