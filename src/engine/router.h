// Two models as one recogniser: a quick one that knows some languages, and another for the rest.
//
// A window in a language that the first model lacks goes straight to the second. Any other goes to
// the first, which cannot say that it does not know a language, and garbles it instead. So where
// its text looks wrong, the second listens too, and its text is taken if it names another language.
// docs/parakeet.md gives the rules.
#pragma once

#include "engine/standby.h"

namespace harken::engine {

class Router final : public runtime::Recogniser {
 public:
  // Borrows both.
  Router(runtime::Recogniser& first, Standby& second);

  [[nodiscard]] const runtime::Traits& traits() const override { return traits_; }
  [[nodiscard]] std::vector<int> tokenize(std::string_view /*text*/) const override { return {}; }
  [[nodiscard]] int capacity() const override { return first_.capacity(); }
  runtime::Ticket submit(runtime::Request request, std::shared_ptr<base::Bell> bell) override;

 private:
  runtime::Recogniser& first_;
  Standby& second_;
  runtime::Traits traits_;
};

}  // namespace harken::engine
