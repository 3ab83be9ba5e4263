#include "models/whisper/decode/window_job.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "base/messages.h"
#include "harken/languages.h"
#include "models/whisper/decode/grammar.h"
#include "models/whisper/decode/repetition.h"
#include "models/whisper/network/encoder.h"

namespace harken::whisper {
namespace {

using base::require;

constexpr int language_guesses = 6;
constexpr size_t most_languages_tried = 3;
constexpr double close_second = 0.1;  // Of the first guess's probability.
constexpr double text_weight = 8;     // Of a text's mean log-probability, against the detection's.
constexpr double shortest_compared = 1.5;  // Seconds. For one word, an invention is likelier text.
constexpr double plain_loop = 3;           // A compression ratio.
// Random weights never choose to stop, so a load test on them decodes what a benchmark does.
constexpr int synthetic_steps = 100;

void check(const runtime::Request& request, const ModelConfig& config,
           const SpecialTokens& special) {
  const SearchOptions& search = request.search;
  const auto in_range = [](int width) { return width >= 1 && width <= max_beam_size; };
  const auto known = [&](int token) { return token >= 0 && token < config.vocabulary; };
  require(request.samples.size() <= clip_samples, "a window holds at most 30 seconds");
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
  require(request.length <= max_sampled_tokens,
          fmt::format("a window holds at most {} tokens", max_sampled_tokens));
  for (const int token : search.suppress_tokens) {
    if (token != special.end && token < special.first_timestamp) continue;
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format("token {} marks a time or the end of the text, and cannot be suppressed",
                    token));
  }
}

std::vector<int> other_languages(const std::vector<std::string>& candidates,
                                 const SpecialTokens& special) {
  std::vector<int> tokens;
  for (int index = 0; index < special.language_count; ++index) {
    if (std::ranges::count(candidates, languages()[index].code) == 0) {
      tokens.push_back(special.first_language + index);
    }
  }
  return tokens;
}

}  // namespace

WindowJob::WindowJob(runtime::Request its_request, const ModelConfig& config,
                     const Tokenizer& tokenizer)
    : runtime::Work(std::move(its_request)), config_(config), tokenizer_(tokenizer) {
  check(request, config, tokenizer.special());
  bounds_ = {seconds, max_sampled_tokens - static_cast<int>(request.prefix.size())};
  if (request.length > 0 || config.synthetic) {
    // Text of a set length means nothing, so it is not judged.
    bounds_ = {seconds, request.length > 0 ? request.length : synthetic_steps, false};
    SearchOptions& search = request.search;
    search.logprob_threshold = search.compression_ratio_threshold = search.no_speech_threshold =
        std::nullopt;
  }
  if (request.may_switch && !request.checks_language) request.language.clear();
  if (config.multilingual && request.language.empty()) {
    // Fine-tuning on one language spoils detection.
    if (request.candidates.empty() && !config.language.empty()) {
      request.candidates = {config.language};
    }
    phase_ = Phase::detect;
    return;
  }
  use_language(config.multilingual ? request.language : "en");
  result_.language = language_code_;
  if (!config.multilingual) result_.guesses = {{"en", 1}};
  require(!config.multilingual || language_ < tokenizer.special().language_count,
          fmt::format("{} does not know the language '{}'", config.name, result_.language));
  if (request.detect_only) phase_ = Phase::done;
  if (request.checks_language && config.multilingual && config.language.empty())
    phase_ = Phase::detect;
}

void WindowJob::use_language(const std::string& code) {
  language_code_ = code;
  language_ =
      static_cast<int>(std::ranges::find(languages(), code, &Language::code) - languages().begin());
  const auto primer = std::ranges::find(request.primers, code, &runtime::Primer::language);
  // It would turn speech in another language into a translation.
  const bool sure =
      !request.language.empty() || !config_.multilingual || result_.guesses[0].probability >= 0.9;
  prompt_ = primer == request.primers.end() || !sure ? std::vector<int>()
                                                     : tokenizer_.encode(primer->text);
  if (prompt_.size() + request.prompt.size() > max_prompt_tokens) prompt_.clear();
  prompt_.insert(prompt_.end(), request.prompt.begin(), request.prompt.end());
}

std::vector<int> WindowJob::start_tokens(bool timestamps) const {
  const SpecialTokens& special = tokenizer_.special();
  std::vector<int> tokens{special.start};
  if (config_.multilingual) {
    tokens.push_back(special.first_language + language_);
    tokens.push_back(request.task == Task::translate ? special.translate : special.transcribe);
  }
  if (!timestamps) tokens.push_back(special.no_timestamps);
  return tokens;
}

std::vector<int> WindowJob::context() const {
  std::vector<int> tokens;
  if (!prompt_.empty()) tokens.push_back(tokenizer_.special().previous);
  tokens.insert(tokens.end(), prompt_.begin(), prompt_.end());
  for (const int token : start_tokens(request.search.timestamps)) tokens.push_back(token);
  return tokens;
}

int WindowJob::cells_wanted() const {
  if (begun_ || phase_ == Phase::done) return 0;
  if (phase_ == Phase::detect) return 1;
  if (phase_ == Phase::align) {
    return static_cast<int>(start_tokens(false).size() + result_.tokens.size());
  }
  return Search::cells_needed(request, bounds_, attempt_, static_cast<int>(context().size()),
                              thrifty_);
}

void WindowJob::begin_phase(std::vector<int> cells) {
  begun_ = true;
  cells_ = std::move(cells);
  if (phase_ == Phase::search) {
    search_.emplace(request, bounds_, tokenizer_.special(), context(), attempt_, slot, cells_);
  }
}

void WindowJob::enter(Phase phase) {
  phase_ = phase;
  begun_ = false;
  search_.reset();
}

void WindowJob::add_rows(StepInput& input, const DecoderLimits& limits) {
  if (search_) {
    const int rows = input.rows();
    search_->add_rows(input, limits);
    // Only a step that has rows is sure to be run.
    if (input.rows() > rows && has_own_masks(request.search) && !std::exchange(masked_, true)) {
      auto masks = own_masks(config_, tokenizer_.special(), request.search.suppress_tokens);
      for (int number = first_mask_of(slot); std::vector<int> & mask : masks) {
        input.masks.emplace_back(number++, std::move(mask));
      }
    }
    return;
  }
  if (!begun_ || phase_ != Phase::detect) return;
  if (input.rows() == limits.rows || input.picks() == limits.picks) return;
  const SpecialTokens& special = tokenizer_.special();
  input.add_rows({&special.start, 1}, std::span(cells_).first(1), slot);
  const int mask = request.candidates.empty() ? -1 : first_mask_of(slot);
  if (mask >= 0) input.masks.emplace_back(mask, other_languages(request.candidates, special));
  detection_pick_ = input.add_pick(input.rows() - 1,
                                   {.mask = mask,
                                    .first_begin = special.first_language,
                                    .first_end = special.first_language + special.language_count,
                                    .watched = special.no_speech},
                                   language_guesses);
}

void WindowJob::advance(const StepOutput& output) {
  if (detection_pick_ >= 0) return end_detection(output);
  if (!search_) return;
  search_->advance(output);
  if (!search_->done()) return;
  // Beams that seldom met start again, with all the cells that they could need.
  if (search_->starved() && std::exchange(thrifty_, false)) return enter(Phase::search);
  end_search();
}

void WindowJob::end_detection(const StepOutput& output) {
  const int pick = std::exchange(detection_pick_, -1);
  const int first_language = tokenizer_.special().first_language;
  first_choice(output, pick);
  for (int rank = 0; rank < language_guesses; ++rank) {
    const Choice choice = output.choice(pick, rank);
    if (choice.token < 0) break;
    result_.guesses.push_back(
        {std::string(languages()[choice.token - first_language].code), std::exp(choice.logprob)});
  }
  use_language(request.language.empty() ? result_.guesses.front().code : request.language);
  result_.language = language_code_;
  result_.quality.no_speech_prob = output.watched(pick);
  enter(request.detect_only ? Phase::done : Phase::search);
}

// Whether the text is the best of the languages tried so far.
bool WindowJob::leads(const runtime::Quality& quality) {
  if (!request.language.empty() || !config_.multilingual) return true;
  // Languages are numbered from the most heard in training to the least, so this is a mild prior.
  const double score = std::log(result_.guesses[guess_].probability / (language_ + 10)) +
                       (text_weight * quality.avg_logprob);
  const bool sound = !quality.truncated && !quality.doubtful && !quality.silent;
  if (guess_ > 0 && (!sound || score <= lead_)) return false;
  lead_ = search_->best().looped || quality.compression_ratio > plain_loop ? -INFINITY : score;
  return true;
}

// Where detection is unsure, the text decides. The winner is then named as the first guess.
bool WindowJob::try_next_language() {
  if (!request.language.empty() || !config_.multilingual) return false;
  std::vector<runtime::LanguageGuess>& guesses = result_.guesses;
  ++guess_;
  if (!request.preview && seconds >= shortest_compared &&
      guess_ < std::min<size_t>(guesses.size(), most_languages_tried) &&
      guesses[guess_].probability >= close_second * guesses[0].probability) {
    use_language(guesses[guess_].code);
    return true;
  }
  use_language(result_.language);
  std::swap(guesses[0].code,
            std::ranges::find(guesses, result_.language, &runtime::LanguageGuess::code)->code);
  return false;
}

void WindowJob::end_search() {
  const SearchOptions& options = request.search;
  const Candidate& best = search_->best();
  const auto sampled = static_cast<double>(best.tokens.size() - request.prefix.size());
  runtime::Quality quality{
      .temperature = options.temperatures[attempt_],
      .avg_logprob = best.sum / (sampled + 1),
      .compression_ratio = runtime::compression_ratio(tokenizer_.decode(best.tokens)),
      .no_speech_prob = search_->no_speech_prob(),
      .truncated = best.truncated && bounds_.may_end};
  const bool unlikely =
      options.logprob_threshold && quality.avg_logprob < *options.logprob_threshold;
  const bool repetitive =
      best.looped || (options.compression_ratio_threshold &&
                      quality.compression_ratio > *options.compression_ratio_threshold);
  quality.silent = options.no_speech_threshold &&
                   quality.no_speech_prob > *options.no_speech_threshold &&
                   (unlikely || !options.logprob_threshold);
  quality.doubtful = (unlikely || repetitive) && !quality.silent;

  // When every temperature fails, the likeliest text that ended by itself is kept. The last, at
  // the highest temperature, would lose real repeats to noise.
  const auto merit = [](const runtime::Quality& q) {
    return std::tuple(!q.doubtful, !q.truncated, q.avg_logprob);
  };
  if (attempt_ == 0 ? leads(quality) : merit(quality) > merit(result_.quality)) {
    result_.language = language_code_;
    result_.tokens = best.tokens;
    result_.logprobs = best.logprobs;
    result_.quality = quality;
  }
  if (attempt_ == 0 && try_next_language()) return enter(Phase::search);
  if (result_.quality.doubtful && ++attempt_ < std::ssize(options.temperatures))
    return enter(Phase::search);

  const int end = tokenizer_.special().end;
  const bool has_text = std::ranges::any_of(result_.tokens, [&](int t) { return t < end; });
  enter(request.align && has_text ? Phase::align : Phase::done);
}

AlignmentInput WindowJob::alignment_input() const {
  std::vector<int> tokens = start_tokens(false);
  const int first_row = static_cast<int>(tokens.size()) - 1;
  for (const int token : result_.tokens) {
    if (token < tokenizer_.special().end) tokens.push_back(token);
  }
  return {tokens, std::span(cells_).first(tokens.size()), slot, first_row};
}

void WindowJob::end_alignment(int heads, std::vector<uint16_t> scores) {
  const auto rows = static_cast<int>(scores.size() / audio_frames);
  result_.alignment = {heads, rows, std::move(scores)};
  enter(Phase::done);
}

}  // namespace harken::whisper
