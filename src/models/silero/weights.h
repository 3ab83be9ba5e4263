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
struct alignas(64) GateRow {
  float gates[128];
};

// The embedded weights, laid out for silero.cpp. The file's STFT is a Hann window times the
// Fourier basis, so it is computed instead.
struct SileroWeights {
  static constexpr size_t fft_size = 256;

  std::vector<float> taper;
  std::vector<float> cosines;
  std::vector<float> sines;
  SileroLayer convolutions[4];
  SileroLayer gates;               // The LSTM's input half, with both biases.
  std::vector<GateRow> recurrent;  // Its other half, as [gate][hidden value].
  SileroLayer output;
};

const SileroWeights& silero_weights();

}  // namespace harken::silero
