#include "models/parakeet/search.h"

#include <algorithm>
#include <bitset>
#include <cmath>

#include "harken/error.h"
#include "models/parakeet/languages.h"
#include "models/parakeet/samples.h"
#include "models/parakeet/text.h"

namespace harken::parakeet {
namespace {

// In nats, tuned on hard English. A hypothesis is dropped when it falls this far behind.
constexpr float usual_margin = 2, boosting_margin = 8;
// A path that skips a word has fewer tokens to pay for, so rivals are given this for each. The
// wide margin of boosting would let that pay for invented words, so there it only refunds.
constexpr float token_reward = 0.4F;
// Short phrases stray into another alphabet. Clear speech in another language still gets its own.
constexpr float other_script_cost = 4;

bool is_in_another(Script own, const std::string& piece) {
  const Script script = piece == unknown_piece ? Script::none : script_of(piece);
  return script != Script::none && script != own;
}

}  // namespace

Search::Search(runtime::Request its_request, const Config& config)
    : Work(std::move(its_request)),
      config_(config),
      hops_(prepare(request.samples, request.retry)),
      frames_(frames_of(request.samples.size())),
      hotwords_(request.hotwords),
      script_(script_of_language(request.language)),
      margin_(hotwords_.empty() ? usual_margin : boosting_margin) {
  if (request.samples.size() > size_t{window_seconds} * sample_rate) {
    throw Error(ErrorCode::invalid_argument, "a window is longer than the model takes");
  }
}

int Search::earliest() const { return std::ranges::min(beams_, {}, &Hypothesis::frame).frame; }

bool Search::done() const {
  return request.length > 0 && frames_ > 0 ? steps_ >= request.length : earliest() >= frames_;
}

bool Search::ask(StepInput& input, int most_rows) {
  const int frame = earliest();
  if (std::ssize(input.queries) + std::ranges::count(beams_, frame, &Hypothesis::frame) > most_rows)
    return false;
  std::bitset<states_per_slot> taken;
  for (const Hypothesis& beam : beams_) {
    if (beam.state >= 0) taken.set(beam.state);
  }
  const int base = slot * states_per_slot;
  int spare = 0;
  for (Hypothesis& beam : beams_) {
    if (beam.frame != frame) continue;
    if (!beam.fed) {
      while (taken[spare]) ++spare;
      input.feeds.push_back({beam.last < 0 ? config_.blank() : emissions_[beam.last].token,
                             beam.state < 0 ? -1 : base + beam.state, base + spare});
      beam.state = spare++;
      beam.fed = true;
    }
    input.queries.push_back({base + beam.state, (slot * most_frames) + (frame % frames_)});
  }
  input.alternatives |=
      request.search.beam_size > 1 || !hotwords_.empty() || script_ != Script::none;
  return true;
}

void Search::extend(const Hypothesis& from, const Answer& answer) {
  const bool greedy = request.search.beam_size == 1;
  // Otherwise a greedy search would begin a hotword in any pause, and could not take it back.
  const bool pausing = greedy && answer.tokens[0] == config_.blank();
  const size_t wanted = pausing ? 1 : answer.tokens.size();
  int unbeatable = 0;
  for (size_t i = 0; i < wanted && answer.tokens[i] >= 0; ++i) {
    const int token = answer.tokens[i];
    // Without hotwords, a less likely token gains on a likelier one only if that is a blank or in
    // another alphabet.
    const bool hopeless = answer.logprob(i) < answer.logprob(0) - margin_ - other_script_cost;
    if (hotwords_.empty() && (hopeless || unbeatable == request.search.beam_size)) break;
    Hypothesis next = from;
    next.score += answer.logprob(i);
    int moved = answer.duration;
    if (token == config_.blank() || ++next.symbols >= config_.most_symbols)
      moved = std::max(moved, 1);
    if (token != config_.blank()) {
      const std::string& piece = config_.pieces[token];
      const bool strays = script_ != Script::none && is_in_another(script_, piece);
      next.score -= strays ? other_script_cost : 0;
      unbeatable += strays ? 0 : 1;
      if (!greedy)
        next.score += hotwords_.empty() ? token_reward : std::min(token_reward, -answer.logprob(i));
      next.match = hotwords_.after(std::move(next.match), piece);
      next.text = (from.text + token + 1) * 0x9e3779b97f4a7c15;
      next.last = static_cast<int>(emissions_.size());
      next.fed = false;
      emissions_.push_back({token, from.frame, answer.duration, answer.logprob(i), from.last});
    }
    next.frame += moved;
    if (moved > 0) next.symbols = 0;
    if (next.frame >= frames_ && request.length == 0) {
      next.frame = frames_;
      next.match = hotwords_.after(std::move(next.match), ".");
    }
    candidates_.push_back(std::move(next));
  }
}

// One that is further on has paid for more of the audio, so it may rule out one behind it, but not
// the other way round. Paths to the same text and frame are one hypothesis.
void Search::keep_best() {
  if (candidates_.size() > 1)
    std::ranges::stable_sort(candidates_, std::greater(), &Hypothesis::rank);
  beams_.clear();
  for (Hypothesis& candidate : candidates_) {
    const auto twin = std::ranges::find_if(beams_, [&](const Hypothesis& kept) {
      return kept.text == candidate.text && kept.frame == candidate.frame;
    });
    const auto outranks = [&](const Hypothesis& kept) {
      return kept.frame >= candidate.frame && kept.rank() > candidate.rank() + margin_;
    };
    if (twin != beams_.end()) {
      twin->score += std::log1p(std::exp(candidate.score - twin->score));
    } else if (std::ssize(beams_) < request.search.beam_size &&
               std::ranges::none_of(beams_, outranks)) {
      beams_.push_back(std::move(candidate));
    }
  }
}

void Search::advance(std::span<const Answer>& answers) {
  const int frame = earliest();
  candidates_.clear();
  for (const Hypothesis& beam : beams_) {
    if (beam.frame != frame) {
      candidates_.push_back(beam);
      continue;
    }
    if (answers.front().tokens[0] < 0) {
      error = std::make_exception_ptr(
          Error(ErrorCode::bad_model,
                config_.name + " gave results that are not numbers; its weights may be damaged"));
    }
    extend(beam, answers.front());
    answers = answers.subspan(1);
  }
  ++steps_;
  if (!error) keep_best();
}

runtime::Heard Search::heard() const {
  std::vector<runtime::Token> tokens;
  const Hypothesis best = std::ranges::max(beams_, {}, &Hypothesis::rank);
  for (int at = best.last; at >= 0; at = emissions_[at].previous) {
    const Emission& said = emissions_[at];
    const auto time = [&](int hop, int further) {
      const int own = hops_[std::min<size_t>(hop, hops_.size() - 1)];
      return std::min((own + further) * frame_seconds / subsampling, seconds);
    };
    const int end = said.frame + std::max(said.duration, 1);
    tokens.push_back({said.token,
                      config_.pieces[said.token],
                      said.logprob,
                      {time(said.frame * subsampling, 0), time((end * subsampling) - 1, 1)}});
  }
  std::ranges::reverse(tokens);
  tidy(tokens);
  hotwords_.respell(tokens);
  return report(std::move(tokens), request, config_.languages);
}

}  // namespace harken::parakeet
