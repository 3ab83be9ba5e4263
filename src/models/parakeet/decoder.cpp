#include "models/parakeet/decoder.h"

#include "harken/kernels/pick.h"
#include "models/parakeet/encoder.h"
#include "models/parakeet/text.h"

namespace harken::parakeet {
namespace {

using kernels::DType;
using kernels::pick_result_words;
using kernels::Tensor;

// The columns of a step's input.
enum Column : uint8_t { fed_token, fed_from, fed_to, queried_state, queried_frame, column_count };

Tensor upload_rules(const kernels::Device& device, int rows, const kernels::PickRule& rule) {
  const std::vector<kernels::PickRule> rules(rows, rule);
  return device.upload(DType::i32, {rows, kernels::pick_rule_words},
                       std::as_bytes(std::span(rules)));
}

// Forbids the tokens that stand for no text.
Tensor upload_mask(const kernels::Device& device, const Config& config) {
  std::vector<uint32_t> mask((config.vocabulary + 31) / 32);
  for (int token = 0; token < config.blank(); ++token) {
    if (is_control(config.pieces[token])) mask[token / 32] |= 1U << (token % 32);
  }
  return device.upload(DType::i32, {1, std::ssize(mask)}, std::as_bytes(std::span(mask)));
}

}  // namespace

Decoder::Decoder(kernels::Device device, const Weights& weights, Tensor frames, int states,
                 int rows, runtime::Profile* profile)
    : device_(std::move(device)),
      weights_(weights),
      rows_(rows),
      profile_(profile),
      frames_(std::move(frames)),
      queue_(device_.queue(kernels::Priority::urgent)) {
  const Config& config = weights.config;
  states_ = device_.allocate(DType::f32, {states, state_width(config)});
  inputs_ = device_.allocate(DType::i32, {column_count * rows});
  logits_ = device_.allocate(DType::f32, {rows, (config.outputs() + 7) / 8 * 8});
  results_ = device_.allocate(
      DType::i32, {rows * (pick_result_words(kernels::max_picks) + pick_result_words(1))});
  token_rules_ = upload_rules(device_, rows, {.mask = 0, .first_end = config.vocabulary});
  duration_rules_ =
      upload_rules(device_, rows, {.first_end = config.outputs() - config.vocabulary});
  token_mask_ = upload_mask(device_, config);
}

Tensor Decoder::column(int index, int rows) const { return inputs_.slice(0, index * rows_, rows); }

kernels::Program Decoder::record_feeds(int rows) const {
  kernels::Program p(weights_.activation);
  const Tensor states = p.gather(states_, column(fed_from, rows));
  predict(p, weights_, column(fed_token, rows), states);
  p.scatter(states, column(fed_to, rows), states_);
  return p;
}

kernels::Program Decoder::record_queries(int rows, int choices) const {
  const Config& config = weights_.config;
  kernels::Program p(weights_.activation);
  const Tensor texts =
      states_.slice(1, state_width(config) - config.predictor_width, config.predictor_width);
  const Tensor logits = logits_.slice(0, 0, rows).slice(1, 0, config.outputs());
  join(p, weights_, p.gather(frames_, column(queried_frame, rows)), texts,
       column(queried_state, rows), logits);
  const auto results = [&](int64_t first, int k) {
    return results_.slice(0, first, rows * pick_result_words(k))
        .reshaped({rows, pick_result_words(k)});
  };
  p.pick(logits.slice(1, 0, config.vocabulary), token_rules_.slice(0, 0, rows), token_mask_,
         choices, results(0, choices));
  p.pick(logits.slice(1, config.vocabulary, std::ssize(config.durations)),
         duration_rules_.slice(0, 0, rows), token_mask_.slice(1, 0, 1), 1,
         results(rows * pick_result_words(choices), 1));
  return p;
}

std::vector<Answer> Decoder::step(const StepInput& input) {
  staged_.assign(size_t{column_count} * rows_, -1);
  for (int i = 0; const auto& [token, from, to] : input.feeds) {
    staged_[(fed_token * rows_) + i] = token;
    staged_[(fed_from * rows_) + i] = from;
    staged_[(fed_to * rows_) + i++] = to;
  }
  for (int i = 0; const auto& [state, frame] : input.queries) {
    staged_[(queried_state * rows_) + i] = state;
    staged_[(queried_frame * rows_) + i++] = frame;
  }
  queue_.write(inputs_, std::as_bytes(std::span(staged_)));

  const auto run = [&](size_t count, int choices, const char* stage) {
    const int rows = bucket_for(device_, static_cast<int>(count), 1, rows_);
    kernels::Executable& program = programs_[{rows, choices}];
    if (!program) {
      program = device_.compile(choices == 0 ? record_feeds(rows) : record_queries(rows, choices),
                                {.arena = &arena_});
    }
    runtime::run_stage(queue_, program, profile_, stage);
    return rows;
  };
  if (!input.feeds.empty()) run(input.feeds.size(), 0, "predict");
  const int choices = input.alternatives ? kernels::max_picks : 1;
  const int rows = run(input.queries.size(), choices, "join");
  const int64_t words = pick_result_words(choices);
  read_.resize(rows * (words + pick_result_words(1)));
  queue_.read(results_, std::as_writable_bytes(std::span(read_)));

  std::vector<Answer> answers;
  for (int64_t row = 0; row < std::ssize(input.queries); ++row) {
    const int32_t* result = &read_[row * words];
    const int32_t duration = read_[(rows * words) + (row * pick_result_words(1))];
    answers.push_back({std::span(result, choices), result + choices,
                       weights_.config.durations[std::max(duration, 0)]});
  }
  return answers;
}

}  // namespace harken::parakeet
