// Runs the encoder on windows of any lengths, which lie end to end in one tensor.
#pragma once

#include <map>

#include "models/parakeet/network.h"
#include "runtime/profile.h"

namespace harken::parakeet {

struct Clip {
  std::vector<float> samples;  // Emphasised, and at least one hop long.
  int slot = 0;
};

// The rows that a window takes. Zeros follow it, so that no taper reaches into two windows.
constexpr int rows_of(size_t samples) {
  return static_cast<int>((samples + (taper_samples / 2) + frame_samples - 1) / frame_samples);
}
inline constexpr int most_rows = rows_of(size_t{window_seconds} * sample_rate);

// The size of program that serves `count` rows. A CPU pays for each padding row, and next to
// nothing for a new program. Elsewhere there are `steps` sizes to an octave.
int bucket_for(const kernels::Device& device, int count, int steps, int limit);

class Encoder {
 public:
  // Frame f of the window in slot s goes to row s * most_frames + f of `frames`, ready for the
  // joint. One pass takes at most `pass_rows`.
  Encoder(kernels::Device device, const Weights& weights, kernels::Tensor frames, int pass_rows,
          runtime::Profile* profile);

  // While the device runs one pass, another thread sends the samples of the next and frees them.
  void run(std::vector<Clip> clips);
  // The rows of the program that serves so many.
  [[nodiscard]] int rows_for(int rows) const;
  // With `tap`, for checks: it is shown the mel spectrum and the last block's output.
  using Tap =
      std::function<void(kernels::Program&, const kernels::Tensor&, const kernels::Tensor&)>;
  [[nodiscard]] kernels::Program record(int rows, const Tap& tap = {}) const;
  // Puts the clips in place for a program of `rows` rows.
  void upload(std::span<Clip> clips, int rows) { accept(send(clips, rows)); }

 private:
  // A pass whose samples lie in `arrivals_`.
  struct Pass {
    int rows = 0;
    int longest = 0;  // In frames.
    std::vector<int32_t> indices;
  };

  Pass send(std::span<Clip> clips, int rows);
  // Puts its inputs in place, after which the next may be sent.
  void accept(const Pass& pass);
  void reach(int frames);
  const kernels::Executable& program(int rows);

  kernels::Device device_;
  const Weights& weights_;
  kernels::Tensor frames_;
  int pass_rows_;
  runtime::Profile* profile_;
  kernels::Tensor arrivals_, samples_, indices_;
  kernels::Executable move_arrivals_;
  std::vector<kernels::Tensor> positions_;  // By block.
  int reach_ = 0;                           // The longest window whose positions are projected.
  kernels::Arena arena_;
  std::map<int, kernels::Executable> programs_;
  kernels::Queue queue_, sending_queue_;
};

}  // namespace harken::parakeet
