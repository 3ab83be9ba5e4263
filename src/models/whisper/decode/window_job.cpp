#include "decode/window_job.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "decode/repetition.h"
#include "harken/languages.h"

namespace harken {
namespace {

constexpr int language_guesses = 6;
// Random weights never choose to stop, so a load test on them decodes what a benchmark does.
constexpr int synthetic_steps = 100;

void require(bool holds, const std::string& message) {
  if (!holds) throw Error(ErrorCode::invalid_argument, message);
}

void check(const WindowRequest& request, const ModelConfig& config) {
  const SearchOptions& search = request.search;
  const auto in_range = [](int width) { return width >= 1 && width <= max_beam_size; };
  const auto known = [&](int token) { return token >= 0 && token < config.vocabulary; };
  require(request.samples.size() <= window_samples, "a window holds at most 30 seconds");
  require(
      request.prompt.size() <= max_prompt_tokens && request.prefix.size() < max_prompt_tokens - 4,
      "a window's prompt or prefix is too long");
  require(std::ranges::all_of(request.prompt, known) && std::ranges::all_of(request.prefix, known),
          "a window's prompt or prefix holds a token that the model lacks");
  require(in_range(search.beam_size) && in_range(search.best_of),
          fmt::format("the beam size and best-of must be from 1 to {}", max_beam_size));
  require(search.patience > 0 && search.patience <= 100, "patience must be above 0, up to 100");
  require(!search.temperatures.empty() &&
              std::ranges::all_of(search.temperatures, [](double t) { return t >= 0 && t <= 100; }),
          "there must be a temperature, and each must be from 0 to 100");
  require(request.exact_steps <= max_sampled_tokens,
          fmt::format("a window holds at most {} tokens", max_sampled_tokens));
}

}  // namespace

WindowJob::WindowJob(WindowRequest request, const ModelConfig& config, const Tokenizer& tokenizer)
    : request_(std::move(request)), config_(config), tokenizer_(tokenizer) {
  check(request_, config);
  if (config.synthetic && request_.exact_steps == 0) request_.exact_steps = synthetic_steps;
  if (config.multilingual && request_.language.empty()) {
    phase_ = Phase::detect;
    return;
  }
  result_.language = config.multilingual ? request_.language : "en";
  if (!config.multilingual) result_.guesses = {{"en", 1}};
  const auto all = languages();
  language_ = static_cast<int>(
      std::find_if(all.begin(), all.end(), [&](auto l) { return l.code == result_.language; }) -
      all.begin());
  require(!config.multilingual || language_ < tokenizer.special().language_count,
          fmt::format("{} does not know the language '{}'", config.name, result_.language));
  if (request_.detect_only) phase_ = Phase::done;
}

std::vector<int> WindowJob::start_tokens(bool timestamps) const {
  const SpecialTokens& special = tokenizer_.special();
  std::vector<int> tokens{special.start};
  if (config_.multilingual) {
    tokens.push_back(special.first_language + language_);
    tokens.push_back(request_.task == Task::translate ? special.translate : special.transcribe);
  }
  if (!timestamps) tokens.push_back(special.no_timestamps);
  return tokens;
}

std::vector<int> WindowJob::context() const {
  std::vector<int> tokens;
  if (!request_.prompt.empty()) tokens.push_back(tokenizer_.special().previous);
  tokens.insert(tokens.end(), request_.prompt.begin(), request_.prompt.end());
  for (const int token : start_tokens(request_.search.timestamps)) tokens.push_back(token);
  return tokens;
}

int WindowJob::cells_wanted() const {
  if (begun_ || phase_ == Phase::done) return 0;
  if (phase_ == Phase::detect) return 1;
  if (phase_ == Phase::align) {
    return static_cast<int>(start_tokens(false).size() + result_.tokens.size());
  }
  return Search::cells_needed(request_, attempt_, static_cast<int>(context().size()));
}

void WindowJob::begin_phase(int slot, std::span<const int> cells) {
  begun_ = true;
  slot_ = slot;
  cells_ = cells;
  if (phase_ == Phase::search) {
    search_.emplace(request_, tokenizer_.special(), context(), attempt_, slot, cells);
  }
}

void WindowJob::enter(Phase phase) {
  phase_ = phase;
  begun_ = false;
  search_.reset();
}

void WindowJob::add_rows(StepInput& input, const DecoderLimits& limits) {
  if (search_) return search_->add_rows(input, limits);
  if (!begun_ || phase_ != Phase::detect) return;
  if (input.rows() == limits.rows || input.picks() == limits.picks) return;
  const SpecialTokens& special = tokenizer_.special();
  input.add_rows({&special.start, 1}, cells_.first(1), slot_);
  detection_pick_ = input.add_pick(input.rows() - 1,
                                   {.first_begin = special.first_language,
                                    .first_end = special.first_language + special.language_count,
                                    .watched = special.no_speech},
                                   language_guesses);
}

void WindowJob::advance(const StepOutput& output) {
  if (detection_pick_ >= 0) return end_detection(output);
  if (!search_) return;
  search_->advance(output);
  if (search_->done()) end_search();
}

void WindowJob::end_detection(const StepOutput& output) {
  const int pick = std::exchange(detection_pick_, -1);
  const int first_language = tokenizer_.special().first_language;
  language_ = first_choice(output, pick).token - first_language;
  for (int rank = 0; rank < language_guesses; ++rank) {
    const Choice choice = output.choice(pick, rank);
    if (choice.token < 0) break;
    result_.guesses.push_back(
        {std::string(languages()[choice.token - first_language].code), std::exp(choice.logprob)});
  }
  result_.language = result_.guesses.front().code;
  result_.no_speech_prob = output.watched(pick);
  enter(request_.detect_only ? Phase::done : Phase::search);
}

void WindowJob::end_search() {
  const SearchOptions& options = request_.search;
  const Candidate& best = search_->best();
  const auto sampled = static_cast<double>(best.tokens.size() - request_.prefix.size());
  WindowResult attempt{.language = result_.language,
                       .guesses = result_.guesses,
                       .tokens = best.tokens,
                       .logprobs = best.logprobs,
                       .temperature = options.temperatures[attempt_],
                       .avg_logprob = best.sum / (sampled + 1),
                       .compression_ratio = compression_ratio(tokenizer_.decode(best.tokens)),
                       .no_speech_prob = search_->no_speech_prob(),
                       .truncated = best.truncated && request_.exact_steps == 0};

  if (request_.exact_steps == 0) {
    const bool unlikely =
        options.logprob_threshold && attempt.avg_logprob < *options.logprob_threshold;
    const bool repetitive =
        best.looped || (options.compression_ratio_threshold &&
                        attempt.compression_ratio > *options.compression_ratio_threshold);
    attempt.silent = options.no_speech_threshold &&
                     attempt.no_speech_prob > *options.no_speech_threshold &&
                     (unlikely || !options.logprob_threshold);
    attempt.doubtful = (unlikely || repetitive) && !attempt.silent;
  }

  // When every temperature fails, the likeliest text that ended by itself is kept. The last, at
  // the highest temperature, would lose real repeats to noise.
  const auto merit = [](const WindowResult& r) {
    return std::tuple(!r.doubtful, !r.truncated, r.avg_logprob);
  };
  if (attempt_ == 0 || merit(attempt) > merit(result_)) result_ = std::move(attempt);
  if (result_.doubtful && ++attempt_ < std::ssize(options.temperatures))
    return enter(Phase::search);

  const int end = tokenizer_.special().end;
  const bool has_text = std::ranges::any_of(result_.tokens, [&](int t) { return t < end; });
  enter(request_.align && has_text ? Phase::align : Phase::done);
}

void WindowJob::align(Decoder& decoder) {
  std::vector<int> tokens = start_tokens(false);
  const int first_row = static_cast<int>(tokens.size()) - 1;
  for (const int token : result_.tokens) {
    if (token < tokenizer_.special().end) tokens.push_back(token);
  }
  StepInput input;
  input.add_rows(tokens, cells_.first(tokens.size()), slot_);
  result_.alignment = {.heads = decoder.alignment_heads(),
                       .rows = input.rows() - first_row,
                       .values = decoder.align(input, first_row)};
  enter(Phase::done);
}

}  // namespace harken
