#include "engine/router.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "harken/error.h"
#include "harken/languages.h"
#include "pipeline/options.h"

namespace harken::engine {
namespace {

using runtime::Heard;
using runtime::Request;

// Tuned on Parakeet and small. The mean log-probability of Parakeet's tokens was above -0.14 for
// every clip of read speech in its own languages, and below -0.2 for all but one in others.
constexpr double sure_text = -0.2;
constexpr double sure_language = 0.9;
// Whisper takes an accent for a language, and then its own text is far less likely.
constexpr double allowed_shortfall = 0.4;
constexpr double repetitive_ratio = 2.4;  // A loop is likely text, and proves nothing.
constexpr double shortest_judged = 1.5;   // Seconds.

bool knows(const runtime::Traits& model, const std::string& language) {
  return std::ranges::count(model.languages, language) > 0;
}

bool is_garbled(const runtime::Phrase& phrase) { return phrase.garbled; }

bool is_sure(const runtime::Phrase& phrase) {
  return phrase.logprob >= sure_text && phrase.span.length() >= shortest_judged;
}

// The second model takes a window for one language, so it gets only the garbled part of a mixture.
bool set_garbled_aside(const Request& request, Heard& heard) {
  if (!request.divisible || std::ranges::none_of(heard.phrases, is_garbled) ||
      std::ranges::none_of(heard.phrases, is_sure)) {
    return false;
  }
  for (runtime::Phrase& phrase : heard.phrases) phrase.set_aside = phrase.garbled;
  heard.quality.doubtful = false;
  return true;
}

bool deserves_second_opinion(const Request& request, const Heard& heard) {
  if (request.language.empty())
    return heard.quality.silent || heard.quality.avg_logprob < sure_text;
  const bool long_enough =
      static_cast<double>(request.samples.size()) >= shortest_judged * sample_rate;
  return std::ranges::any_of(heard.phrases, is_garbled) ||
         (heard.quality.silent && request.retry && long_enough) ||
         (heard.written.code != request.language && heard.written.probability >= sure_language);
}

bool overrules(const Heard& second, const Heard& first, const Request& request,
               const runtime::Traits& first_model) {
  if (second.quality.silent || second.guesses.empty()) return false;
  const bool sure = second.guesses.front().probability >= sure_language;
  if (!request.language.empty()) {
    if (!request.may_switch) {
      return (!first.quality.silent && first.written.code != request.language) ||
             (sure && second.guesses.front().code != request.language);
    }
    // Either the first model has strayed from the language, or the speaker has.
    return second.language == request.language
               ? !first.quality.silent && first.written.code != request.language
               : sure && !knows(first_model, second.language);
  }
  const bool lone_word =
      static_cast<double>(request.samples.size()) < shortest_judged * sample_rate;
  if (first.quality.silent || (lone_word && first.quality.surely_silent)) return true;
  if (!sure && second.quality.compression_ratio > repetitive_ratio) return false;
  return second.language != first.written.code &&
         (sure || second.quality.avg_logprob >= first.quality.avg_logprob - allowed_shortfall);
}

// One window on its way through one model or both. It moves on when its caller asks about it.
class Journey final : public runtime::Promised {
 public:
  Journey(runtime::Recogniser& first, Standby& second, Request request,
          std::shared_ptr<base::Bell> bell)
      : first_(first), second_(second), request_(std::move(request)), bell_(std::move(bell)) {
    if (request_.language.empty() || knows(first.traits(), request_.language)) {
      ticket_ = first.submit(request_, bell_);
    } else if (bell_) {
      bell_->ring();  // Nothing happens until the caller asks.
    }
  }

  bool ready() override {
    while (!result_ && advance(false)) {
    }
    return result_.has_value();
  }

  Heard take() override {
    while (!result_) advance(true);
    return *result_;
  }

 private:
  // False if it must wait, and may not.
  bool advance(bool may_wait) {
    if (!ticket_) return ask_second(may_wait);
    if (!may_wait && !ticket_->ready()) return false;
    Heard heard = std::exchange(ticket_, std::nullopt)->take();
    if (asked_ == nullptr) {
      heard.model = first_.traits().name;
      const bool in_doubt =
          !set_garbled_aside(request_, heard) && deserves_second_opinion(request_, heard);
      heard.quality.doubtful |= in_doubt && request_.preview;
      (in_doubt && !request_.preview ? own_ : result_) = std::move(heard);
    } else if (!own_ || overrules(heard, *own_, request_, first_.traits())) {
      result_ = as_first(std::move(heard));
    } else {
      result_ = std::move(own_);
    }
    return true;
  }

  bool ask_second(bool may_wait) {
    try {
      asked_ = may_wait ? &second_.wait() : second_.poll(bell_);
    } catch (const Error& error) {
      if (!own_ || error.code() == ErrorCode::cancelled) throw;
      own_->warning = fmt::format(
          "the speech may be in a language that {} does not know, and no other model could check: "
          "{}",
          first_.traits().name, error.what());
      result_ = std::move(own_);
      return true;
    }
    if (asked_ == nullptr) return false;
    Request again = request_;
    if (own_) again.checks_language = !again.may_switch;
    again.prompt = pipeline::encode_typed(*asked_, pipeline::closed_list(request_.hotwords));
    again.prompt.resize(std::min(again.prompt.size(), asked_->traits().context_tokens));
    ticket_ = asked_->submit(std::move(again), bell_);
    return true;
  }

  // The pipeline knows only the first model's traits.
  [[nodiscard]] Heard as_first(Heard heard) const {
    heard.model = asked_->traits().name;
    const double shift = asked_->traits().token_lead - first_.traits().token_lead;
    for (runtime::Phrase& phrase : heard.phrases) {
      for (runtime::Token& token : phrase.tokens)
        token.span = {token.span.start + shift, token.span.end + shift};
    }
    return heard;
  }

  runtime::Recogniser& first_;
  Standby& second_;
  Request request_;
  std::shared_ptr<base::Bell> bell_;
  runtime::Recogniser* asked_ = nullptr;  // The second, once it has the window.
  std::optional<runtime::Ticket> ticket_;
  std::optional<Heard> own_;  // The first model's, while the second is listening.
  std::optional<Heard> result_;
};

}  // namespace

Router::Router(runtime::Recogniser& first, Standby& second)
    : first_(first), second_(second), traits_(first.traits()) {
  for (const Language& language : languages()) {
    if (!knows(traits_, std::string(language.code))) traits_.languages.emplace_back(language.code);
  }
}

runtime::Ticket Router::submit(Request request, std::shared_ptr<base::Bell> bell) {
  return runtime::Ticket(
      std::make_shared<Journey>(first_, second_, std::move(request), std::move(bell)));
}

}  // namespace harken::engine
