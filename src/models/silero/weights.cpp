#include "models/silero/weights.h"

#include <cmath>
#include <cstdint>
#include <numbers>

#include "checkpoint/safetensors.h"
#include "models/silero/network.h"

extern "C" const unsigned char harken_silero_weights[];
extern "C" const uint64_t harken_silero_weights_size;

namespace harken::silero {
namespace {

// Swaps the last two dimensions.
std::vector<float> transposed(const std::vector<float>& values, size_t rows, size_t columns) {
  std::vector<float> result(values.size());
  for (size_t first = 0; first < values.size(); first += rows * columns) {
    for (size_t row = 0; row < rows; ++row) {
      for (size_t column = 0; column < columns; ++column) {
        result[first + column * rows + row] = values[first + row * columns + column];
      }
    }
  }
  return result;
}

SileroLayer convolution(const checkpoint::Safetensors& file, const std::string& name) {
  const checkpoint::TensorView& tensor = file.at(name + ".weight");
  const auto size = [&](int axis) { return static_cast<size_t>(tensor.shape[axis]); };
  return {size(0), size(1), size(2), transposed(tensor.floats(), size(1), size(2)),
          file.at(name + ".bias").floats()};
}

// From [gate][value].
template <size_t panel>
void fill_panels(const std::vector<float>& values, std::vector<GateRow<panel>>& rows) {
  constexpr size_t width = SileroVad::width;
  rows.resize(values.size() / panel);
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t gate = i / width;
    rows[gate / panel * width + i % width].gates[gate % panel] = values[i];
  }
}

SileroWeights load() {
  const checkpoint::Safetensors file(
      std::as_bytes(std::span(harken_silero_weights, harken_silero_weights_size)),
      "the speech detector");
  SileroWeights weights;
  for (size_t i = 0; i < SileroWeights::fft_size; ++i) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(i) / SileroWeights::fft_size;
    weights.taper.push_back(static_cast<float>(0.5 - 0.5 * std::cos(angle)));
    weights.cosines.push_back(static_cast<float>(std::cos(angle)));
    weights.sines.push_back(static_cast<float>(-std::sin(angle)));
  }
  for (int i = 0; i < 4; ++i) {
    weights.convolutions[i] = convolution(file, "conv" + std::to_string(i + 1));
  }
  fill_panels(file.at("lstm_cell.weight_ih").floats(), weights.input);
  fill_panels(file.at("lstm_cell.weight_hh").floats(), weights.recurrent);
  weights.gate_bias = file.at("lstm_cell.bias_ih").floats();
  const std::vector<float> second_bias = file.at("lstm_cell.bias_hh").floats();
  for (size_t i = 0; i < second_bias.size(); ++i) weights.gate_bias[i] += second_bias[i];
  weights.output = convolution(file, "final_conv");
  return weights;
}

}  // namespace

const SileroWeights& silero_weights() {
  static const SileroWeights weights = load();
  return weights;
}

}  // namespace harken::silero
