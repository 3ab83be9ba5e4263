#pragma once

#include <cstddef>
#include <vector>

namespace harken::silero {

struct SileroLayer {
  size_t outputs = 0;
  size_t inputs = 0;
  size_t taps = 0;
  std::vector<float> weights;  // [output, tap, input]
  std::vector<float> bias;
};

// Aligned, since a vector that straddles two cache lines takes twice as long to load.
template <size_t count>
struct alignas(64) GateRow {
  float gates[count];
};

// The embedded weights, laid out for network.cpp. The file's STFT is a Hann window times the
// Fourier basis, so it is computed instead.
struct SileroWeights {
  static constexpr size_t fft_size = 256;
  static constexpr size_t input_panel = 32;

  std::vector<float> taper;
  std::vector<float> cosines;
  std::vector<float> sines;
  SileroLayer first_products[6];  // The first convolution, in Winograd's form F(4, 3).
  SileroLayer convolutions[3];    // The others.
  // The LSTM's two halves, as [panel of gates][value], and the sum of their biases.
  std::vector<GateRow<input_panel>> input;
  std::vector<GateRow<128>> recurrent;
  std::vector<float> gate_bias;
  SileroLayer output;
};

const SileroWeights& silero_weights();

}  // namespace harken::silero
