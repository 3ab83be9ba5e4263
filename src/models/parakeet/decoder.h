// One step of the transducer for many hypotheses at once. Encoded frames, the predictor's states
// and the logits stay on the device: a step is one write, two replays and one small read.
#pragma once

#include <bit>
#include <map>

#include "models/parakeet/network.h"
#include "runtime/profile.h"

namespace harken::parakeet {

struct StepInput {
  // The predictor takes `token` in the state `from`, and leaves the result in `to`. States are rows
  // of a table, and a negative one is the state before any token.
  struct Feed {
    int32_t token, from, to;
  };
  // Then the joint meets a state with a row of the encoder's frames.
  struct Query {
    int32_t state, frame;
  };
  std::vector<Feed> feeds;
  std::vector<Query> queries;
  bool alternatives = false;  // Whether any query wants more than its best token.
};

struct Answer {
  std::span<const int32_t> tokens;  // Best first. Unused places hold -1.
  const int32_t* logprob_bits;
  int duration;  // The likeliest, in frames.

  [[nodiscard]] float logprob(size_t i) const { return std::bit_cast<float>(logprob_bits[i]); }
};

class Decoder {
 public:
  // `rows` is the most feeds or queries in a step.
  Decoder(kernels::Device device, const Weights& weights, kernels::Tensor frames, int states,
          int rows, runtime::Profile* profile);

  [[nodiscard]] int rows() const { return rows_; }
  // One answer for each query, valid until the next step.
  std::vector<Answer> step(const StepInput& input);

  [[nodiscard]] kernels::Program record_feeds(int rows) const;
  [[nodiscard]] kernels::Program record_queries(int rows, int choices) const;

 private:
  [[nodiscard]] kernels::Tensor column(int index, int rows) const;

  kernels::Device device_;
  const Weights& weights_;
  int rows_;
  runtime::Profile* profile_;
  kernels::Tensor frames_, states_, inputs_, logits_, results_;
  kernels::Tensor token_rules_, duration_rules_, token_mask_;
  std::vector<int32_t> staged_, read_;
  kernels::Arena arena_;
  std::map<std::pair<int, int>, kernels::Executable> programs_;  // By rows and choices; 0 to feed.
  kernels::Queue queue_;
};

}  // namespace harken::parakeet
