#pragma once

#include <optional>
#include <vector>

#include "models/whisper/decode/search.h"
#include "models/whisper/decode/transcription.h"
#include "runtime/work.h"

namespace harken::whisper {

// Everything that happens to one encoded window: its language is detected, temperatures are tried
// until one passes, and the text is aligned. Each of these phases runs on cells lent to it.
class WindowJob final : public runtime::Work {
 public:
  // Throws for a request that cannot be decoded.
  WindowJob(runtime::Request its_request, const ModelConfig& config, const Tokenizer& tokenizer);

  // Between phases, how many cells the next would like; zero during one.
  [[nodiscard]] int cells_wanted() const;
  void begin_phase(std::vector<int> cells);
  std::vector<int> return_cells() { return std::exchange(cells_, {}); }

  // True while it has many rows to add, which should wait for those with few.
  [[nodiscard]] bool reading_context() const { return search_ && search_->reading_context(); }
  void add_rows(StepInput& input, const DecoderLimits& limits);
  void advance(const StepOutput& output);

  // Alignment is a pass of its own rather than part of a step.
  [[nodiscard]] bool aligning() const { return begun_ && phase_ == Phase::align; }
  [[nodiscard]] AlignmentInput alignment_input() const;
  void end_alignment(int heads, std::vector<uint16_t> scores);

  [[nodiscard]] bool done() const override { return phase_ == Phase::done; }
  [[nodiscard]] runtime::Heard heard() const override {
    return to_heard(result_, tokenizer_, seconds);
  }
  [[nodiscard]] const WindowResult& result() const { return result_; }

 private:
  enum class Phase { detect, search, align, done };

  [[nodiscard]] std::vector<int> start_tokens(bool timestamps) const;
  [[nodiscard]] std::vector<int> context() const;
  void use_language(const std::string& code);
  void end_detection(const StepOutput& output);
  bool leads(const runtime::Quality& quality);
  bool try_next_language();
  void end_search();
  void enter(Phase phase);

  SearchBounds bounds_;
  const ModelConfig& config_;
  const Tokenizer& tokenizer_;
  Phase phase_ = Phase::search;
  bool begun_ = false;
  bool masked_ = false;  // Its slot's masks hold the request's own suppressed tokens.
  std::vector<int> cells_;
  bool thrifty_ = true;  // As for Search::cells_needed.
  int language_ = 0;     // An index into languages().
  std::string language_code_;
  std::vector<int> prompt_;  // With the primer for that language.
  size_t guess_ = 0;         // The one being tried,
  double lead_ = 0;          // and the best score of those before it.
  int detection_pick_ = -1;
  int attempt_ = 0;
  std::optional<Search> search_;
  WindowResult result_;  // The best attempt so far.
};

}  // namespace harken::whisper
