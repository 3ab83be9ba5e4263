#include "models/silero/weights.h"

#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>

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

// The taps as a polynomial at 0, 1, -1, 2, -2 and infinity, each over its Lagrange denominator.
// Every position takes the second product once, so that has the bias.
void fill_products(const SileroLayer& layer, std::span<SileroLayer, 6> products) {
  constexpr double shares[6][3] = {{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4},
                                   {1, 2, 4}, {1, -2, 4},   {0, 0, 24}};
  for (size_t point = 0; point < products.size(); ++point) {
    SileroLayer& product = products[point];
    product = {layer.outputs, layer.inputs, 1, std::vector<float>(layer.outputs * layer.inputs),
               point == 1 ? layer.bias : std::vector<float>(layer.outputs)};
    for (size_t output = 0; output < layer.outputs; ++output) {
      for (size_t input = 0; input < layer.inputs; ++input) {
        double sum = 0;
        for (size_t tap = 0; tap < 3; ++tap)
          sum += shares[point][tap] * layer.weights[(output * 3 + tap) * layer.inputs + input];
        product.weights[output * layer.inputs + input] = static_cast<float>(sum / 24);
      }
    }
  }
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
  fill_products(convolution(file, "conv1"), weights.first_products);
  for (int i = 0; i < 3; ++i) {
    weights.convolutions[i] = convolution(file, "conv" + std::to_string(i + 2));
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
