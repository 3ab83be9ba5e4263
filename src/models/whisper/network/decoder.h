#pragma once

#include <compare>
#include <map>
#include <span>
#include <vector>

#include "models/whisper/network/audio_memory.h"
#include "models/whisper/network/network.h"
#include "models/whisper/network/step.h"
#include "runtime/profile.h"

namespace harken::whisper {

struct DecoderLimits {
  int rows = 0;   // In one step.
  int picks = 0;  // In one step.
  int cells = 0;
};

// The whole text of one window.
struct AlignmentInput {
  std::vector<int> tokens;
  std::span<const int> cells;  // One for each token.
  int slot = 0;
  int first_row = 0;  // Of those whose scores are wanted.
};

// Runs decoder steps, with one recorded program for each bucket of sizes, made on first use.
class Decoder {
 public:
  // Each of `masks` lists the tokens that a PickRule with its number may not choose.
  Decoder(kernels::Device device, const NetworkWeights& weights, AudioMemory& memory,
          const DecoderLimits& limits, const std::vector<std::vector<int>>& masks,
          runtime::Profile* profile = nullptr);

  // One write, one replay and one small read. The result lasts until the next call.
  const StepOutput& step(const StepInput& input);
  // The logits behind one pick of the last step.
  std::vector<float> logits(int pick);
  // The program of a plain step.
  [[nodiscard]] kernels::Program record_step(int windows, int beams) const;

  [[nodiscard]] int alignment_heads() const { return heads_; }
  // How many windows of up to so many rows one pass of `align` takes.
  [[nodiscard]] int alignment_batch(int rows) const;
  // For each window, the alignment heads' scores summed, as f16 [rows from `first_row` on, 1500].
  std::vector<std::vector<uint16_t>> align(std::span<const AlignmentInput> windows);

 private:
  // All that tells recorded programs apart.
  struct Bucket {
    int rows = 0;
    int picks = 0;  // When it equals `rows`, each row is scored in its own place.
    int choices = 0;
    int run = 1;
    int aligned = 0;      // Windows, each with an equal part of the rows. Zero for a step.
    bool folded = false;  // It reads AudioMemory::folded.
    auto operator<=>(const Bucket&) const = default;
  };

  [[nodiscard]] int round_up(int count, int limit) const;
  [[nodiscard]] Bucket bucket_for(const StepInput& input) const;
  // Whether the rows can and should read the folded memory. If not, the usual one is made ready.
  bool choose_memory(const StepInput& input, bool aligning);
  void unfold(int32_t slot);
  [[nodiscard]] int padded_for_alignment(int rows) const;
  void upload(const StepInput& input, const Bucket& bucket);
  [[nodiscard]] kernels::Program record(const Bucket& bucket) const;
  void record_alignment(kernels::Program& p, const DecoderState& state, const TokenRows& rows,
                        int windows) const;
  const kernels::Executable& program(const Bucket& bucket);

  kernels::Device device_;
  const NetworkWeights& weights_;
  DecoderLimits limits_;
  runtime::Profile* profile_;
  AudioMemory& audio_;
  std::vector<kernels::Cache> text_;
  kernels::Executable unfolding_;
  std::map<int, std::vector<int>> heads_by_layer_;
  int heads_ = 0;
  kernels::Tensor masks_, inputs_, logits_, results_, scores_;
  std::vector<int32_t> staged_;
  StepOutput output_;
  kernels::Arena arena_;
  std::map<Bucket, kernels::Executable> programs_;
  kernels::Queue queue_;
};

// The most rows of one window that `align` takes: its tokens and those that start it.
inline constexpr int max_alignment_rows = 256;
// A GPU takes little longer for this many windows than for one.
inline constexpr int max_alignment_batch = 8;

// A checkpoint that names no alignment heads gets half of all heads, which would be slow. An even
// sample of them averages to much the same.
inline constexpr size_t max_alignment_heads = 32;

// Rows of logits are padded to whole cache lines.
constexpr int padded_vocabulary(int vocabulary) { return (vocabulary + 63) / 64 * 64; }

}  // namespace harken::whisper
