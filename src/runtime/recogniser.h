// The seam between those who cut audio into windows and the devices that turn windows into text.
#pragma once

#include <atomic>
#include <cstdint>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "harken/options.h"
#include "model/checkpoint.h"

namespace harken {

inline constexpr int window_samples = 30 * 16000;
inline constexpr int max_prompt_tokens = 223;
inline constexpr double timestamp_seconds = 0.02;

struct WindowRequest {
  std::vector<float> samples;  // At most window_samples; the rest is silence.
  // A code. Empty detects it from this window; an English-only model ignores it.
  std::string language;
  bool detect_only = false;  // Stops after detecting the language.
  Task task = Task::transcribe;
  std::vector<int> prompt;  // At most max_prompt_tokens.
  std::vector<int> prefix;  // Forced after the start tokens, and part of the result.
  SearchOptions search;
  uint64_t key = 0;  // Names the window within its recording, for the random numbers.
  // Ends a candidate once it repeats itself more than this much audio could hold.
  bool cut_loops = true;
  // Whisper leaves a late phrase for the next window to repeat. One that opens before this time
  // must have text, for a caller whose next window does not overlap.
  double finish_before = 0;
  bool align = false;   // Fills WindowResult::alignment.
  int exact_steps = 0;  // For benchmarks: decodes exactly so many tokens.
  bool urgent = false;
  // When this becomes true the window is dropped, and its future holds ErrorCode::cancelled.
  std::shared_ptr<const std::atomic<bool>> cancel;
};

struct LanguageGuess {
  std::string code;
  double probability = 0;
};

// Unscaled cross-attention scores of the alignment heads, [heads, rows, 1500]. With n text tokens
// in the result, row i < n is the position that predicts text token i, and row n predicts the end.
struct AttentionScores {
  int heads = 0;
  int rows = 0;
  std::vector<uint16_t> values;  // In half precision, since they are megabytes a window.
};

struct WindowResult {
  std::string language;
  std::vector<LanguageGuess> guesses;  // The likeliest, best first, when it was detected.
  std::vector<int> tokens;             // Text and timestamps, without the end token.
  std::vector<float> logprobs;         // One for each token.
  double temperature = 0;
  double avg_logprob = 0;
  double compression_ratio = 0;
  double no_speech_prob = 0;
  bool silent = false;     // The no-speech rule says to drop it.
  bool doubtful = false;   // No temperature passed the thresholds.
  bool truncated = false;  // It hit the token limit, or a loop was cut off its end.
  AttentionScores alignment;
};

// Safe to use from several threads.
class Recogniser {
 public:
  virtual ~Recogniser() = default;
  [[nodiscard]] virtual const ModelConfig& config() const = 0;
  [[nodiscard]] virtual const Tokenizer& tokenizer() const = 0;
  // How many windows run at once. Callers bound their own queues by it.
  [[nodiscard]] virtual int capacity() const = 0;
  // Returns at once. Language detection, temperature fallback and alignment share one encoding.
  virtual std::future<WindowResult> submit(WindowRequest request) = 0;
};

}  // namespace harken
