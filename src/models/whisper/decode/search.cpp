#include "models/whisper/decode/search.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "models/whisper/decode/grammar.h"
#include "models/whisper/decode/repetition.h"

namespace harken::whisper {
namespace {

int step_limit(const runtime::Request& request, const SearchBounds& bounds, int context) {
  return std::min(bounds.steps,
                  text_positions - context - static_cast<int>(request.prefix.size()) + 1);
}

uint32_t mix(std::initializer_list<uint64_t> values) {
  uint32_t key = 0;
  for (const uint64_t value : values) {
    key = kernels::mix_bits((key + 0x9e3779b9U) ^ static_cast<uint32_t>(value));
    key = kernels::mix_bits(key ^ static_cast<uint32_t>(value >> 32));
  }
  return key;
}

}  // namespace

Choice first_choice(const StepOutput& output, int pick) {
  const Choice choice = output.choice(pick, 0);
  if (choice.token < 0 || !std::isfinite(choice.logprob)) {
    throw Error(ErrorCode::device_failure,
                "the model's scores are not numbers: its file is damaged or the device is faulty; "
                "try f32 weights or another device");
  }
  return choice;
}

int search_width(const SearchOptions& options, double temperature) {
  return temperature > 0 ? options.best_of : options.beam_size;
}

int Search::cells_needed(const runtime::Request& request, const SearchBounds& bounds, int attempt,
                         int context, bool thrifty) {
  const double temperature = request.search.temperatures[attempt];
  const int width = search_width(request.search, temperature);
  const int most = width * step_limit(request, bounds, context);
  return context + static_cast<int>(request.prefix.size()) +
         (thrifty && temperature == 0 ? std::min(most, usual_beam_cells(width)) : most);
}

Search::Search(const runtime::Request& request, const SearchBounds& bounds,
               const SpecialTokens& special, std::vector<int> context, int attempt, int slot,
               std::span<const int> cells)
    : request_(request),
      bounds_(bounds),
      special_(special),
      context_(std::move(context)),
      attempt_(attempt),
      temperature_(request.search.temperatures[attempt]),
      width_(search_width(request.search, temperature_)),
      slot_(slot),
      cells_(cells),
      free_(cells.rbegin(), cells.rend()),
      steps_left_(step_limit(request, bounds, static_cast<int>(context_.size()))),
      live_(1) {
  context_.insert(context_.end(), request.prefix.begin(), request.prefix.end());
  live_[0].text.tokens = request.prefix;
  live_[0].text.logprobs.resize(request.prefix.size());
}

int Search::take_cell() {
  const int cell = free_.back();
  free_.pop_back();
  return cell;
}

// A search may get fewer cells than it might need. Most of those that it has used belong to beams
// that were dropped.
void Search::reclaim_cells() {
  std::vector<int> used;
  for (const Sequence& sequence : live_) {
    used.insert(used.end(), sequence.cells.begin(), sequence.cells.end());
  }
  std::sort(used.begin(), used.end());
  free_.assign(cells_.begin(), cells_.end());
  std::erase_if(free_,
                [&](int cell) { return std::binary_search(used.begin(), used.end(), cell); });
}

void Search::add_pick(StepInput& input, Sequence& sequence) const {
  kernels::PickRule rule = next_rule(special_, sequence.text.tokens, request_.search.timestamps);
  if (has_own_masks(request_.search)) rule.mask += first_mask_of(slot_);
  const std::vector<int>& said = sequence.text.tokens;
  const bool owes_text =
      said.size() > 1 && said.back() >= special_.first_timestamp &&
      rule.second_begin == rule.second_end &&
      (said.back() - special_.first_timestamp) * timestamp_seconds < request_.finish_before;
  if (!bounds_.may_end || owes_text) {
    rule.first_end = std::min(rule.first_end, special_.end);
  }
  rule.temperature = static_cast<float>(temperature_);
  rule.key = mix({request_.search.seed, request_.key, static_cast<uint64_t>(attempt_),
                  static_cast<uint64_t>(sequence.lane), sequence.text.tokens.size()});
  const bool beam = temperature_ == 0 && width_ > 1;
  sequence.pick = input.add_pick(input.rows() - 1, rule, beam ? width_ + 1 : 1);
}

// Samples must differ from their first token on, so each gets a row of its own for the last token
// of the context. Beams start as one.
void Search::add_context(StepInput& input, const DecoderLimits& limits) {
  const int lanes = temperature_ > 0 ? width_ : 1;
  const int room = limits.rows - input.rows() - (lanes - 1);
  if (room <= 0 || input.picks() + lanes + 1 > limits.picks) return;

  const auto fresh = std::span(context_).subspan(
      fed_, std::min(context_.size() - fed_, static_cast<size_t>(room)));
  const int first_row = input.rows();
  for (size_t i = 0; i < fresh.size(); ++i) live_[0].cells.push_back(take_cell());
  input.add_rows(fresh, live_[0].cells, slot_);
  fed_ += fresh.size();

  // The chance of there being no speech is read where the start token stands.
  const auto start = std::find(fresh.begin(), fresh.end(), special_.start);
  const int start_row = first_row + static_cast<int>(start - fresh.begin());
  const bool shared = !reading_context() && start_row == input.rows() - 1;
  if (start != fresh.end() && !shared) no_speech_pick_ = input.add_pick(start_row, {}, 1);
  if (!reading_context()) add_pick(input, live_[0]);
  if (shared) no_speech_pick_ = live_[0].pick;
  if (no_speech_pick_ >= 0) input.rules[no_speech_pick_].watched = special_.no_speech;
  if (reading_context()) return;

  for (int lane = 1; lane < lanes; ++lane) {
    Sequence copy = live_[0];
    copy.lane = lane;
    copy.cells.back() = take_cell();
    input.add_rows({&context_.back(), 1}, copy.cells, slot_);
    add_pick(input, copy);
    live_.push_back(std::move(copy));
  }
}

void Search::add_rows(StepInput& input, const DecoderLimits& limits) {
  if (reading_context()) return add_context(input, limits);
  const int count = static_cast<int>(live_.size());
  if (input.rows() + count > limits.rows || input.picks() + count > limits.picks) return;
  for (Sequence& sequence : live_) {
    sequence.cells.push_back(take_cell());
    input.add_rows({&sequence.text.tokens.back(), 1}, sequence.cells, slot_);
    add_pick(input, sequence);
  }
}

void Search::extend(const Sequence& parent, Choice choice) {
  if (next_.size() == extended_) next_.emplace_back();
  Sequence& sequence = next_[extended_] = parent;
  Candidate& text = sequence.text;
  text.sum += choice.logprob;
  if (choice.token == special_.end) return finished_.push_back(std::move(text));
  text.tokens.push_back(choice.token);
  text.logprobs.push_back(choice.logprob);

  if (bounds_.may_end) {
    if (const auto keep = find_loop(special_, text.tokens, bounds_.seconds)) {
      const size_t size = std::max(*keep, request_.prefix.size());
      for (size_t i = size; i < text.tokens.size(); ++i) text.sum -= text.logprobs[i];
      text.tokens.resize(size);
      text.logprobs.resize(size);
      text.looped = text.truncated = true;
      return finished_.push_back(std::move(text));
    }
  }
  sequence.pick = -1;
  ++extended_;
}

void Search::take_extended() {
  next_.resize(std::exchange(extended_, 0));
  live_.swap(next_);
}

void Search::follow_each(const StepOutput& output) {
  for (const Sequence& sequence : live_) extend(sequence, first_choice(output, sequence.pick));
  take_extended();
}

void Search::follow_best(const StepOutput& output) {
  struct Option {
    double sum;
    const Sequence* parent;
    Choice choice;
  };
  std::vector<Option> options;
  options.reserve(live_.size() * (width_ + 1));
  for (const Sequence& sequence : live_) {
    for (int rank = 0; rank <= width_; ++rank) {
      const Choice choice =
          rank == 0 ? first_choice(output, sequence.pick) : output.choice(sequence.pick, rank);
      if (choice.token >= 0) {
        options.push_back({sequence.text.sum + choice.logprob, &sequence, choice});
      }
    }
  }
  std::stable_sort(options.begin(), options.end(),
                   [](const Option& a, const Option& b) { return a.sum > b.sum; });

  const auto enough =
      static_cast<size_t>(std::max(1L, std::lround(width_ * request_.search.patience)));
  for (const Option& option : options) {
    if (std::cmp_equal(extended_, width_) || finished_.size() == enough) break;
    extend(*option.parent, option.choice);
  }
  if (finished_.size() == enough) extended_ = 0;
  take_extended();
}

void Search::advance(const StepOutput& output) {
  if (no_speech_pick_ >= 0) no_speech_prob_ = output.watched(std::exchange(no_speech_pick_, -1));
  if (live_.front().pick < 0) return;
  if (temperature_ == 0 && width_ > 1) {
    follow_best(output);
  } else {
    follow_each(output);
  }

  if (free_.size() < live_.size()) reclaim_cells();
  if (--steps_left_ > 0 && free_.size() >= live_.size()) return;
  starved_ = steps_left_ > 0;
  for (Sequence& sequence : live_) {
    if (std::ssize(finished_) >= width_) break;
    sequence.text.truncated = true;
    finished_.push_back(std::move(sequence.text));
  }
  live_.clear();
}

const Candidate& Search::best() const {
  const auto merit = [&](const Candidate& candidate) {
    const auto length =
        static_cast<double>(std::max<size_t>(candidate.tokens.size() - request_.prefix.size(), 1));
    const auto& alpha = request_.search.length_penalty;
    return std::tuple(!candidate.looped,
                      candidate.sum / (alpha ? std::pow((5 + length) / 6, *alpha) : length));
  };
  return *std::max_element(finished_.begin(), finished_.end(),
                           [&](const auto& a, const auto& b) { return merit(a) < merit(b); });
}

}  // namespace harken::whisper
