#include "models/speakers/segmenter.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace harken::speakers {
namespace {

using kernels::DType;
using kernels::Program;
using kernels::Tensor;
using kernels::WeightFormat;

constexpr int bands = 80, band_taps = 251, band_stride = 10;
// One product gives this many steps of the filters, so that its sizes suit every device's tiles.
constexpr int band_group = 4, group_taps = 288;
constexpr int channels = 60, taps = 5, pool = 3;
constexpr int hidden = 128, gates = 4 * hidden;
constexpr float leak = 0.01F, epsilon = 1e-5F;

HostLinear band_filters(const Loader& loader) {
  const auto stored = loader.read("/sincnet/conv1d.0/Concat_2_output_0", bands * band_taps);
  HostLinear layer(band_group * bands, group_taps);
  for (int row = 0; row < layer.rows; ++row) {
    std::copy_n(&stored[row % bands * band_taps], band_taps,
                &layer.at(row, row / bands * band_stride));
  }
  return layer;
}

// It has no bias, since the norm after it would take that away.
HostLinear convolution(const Loader& loader, int index, int inputs, int padded_inputs) {
  const auto stored =
      loader.read(fmt::format("sincnet.conv1d.{}.weight", index), channels * inputs * taps);
  HostLinear layer(Segmenter::features, taps * padded_inputs);
  for (int i = 0; i < std::ssize(stored); ++i)
    layer.at(i / taps / inputs, (i % taps * padded_inputs) + (i / taps % inputs)) = stored[i];
  return layer;
}

Tensor norm_terms(const Loader& loader, int index, int count, int padded) {
  std::vector<float> terms;
  for (const char* part : {"weight", "bias"}) {
    auto values = loader.read(fmt::format("sincnet.norm1d.{}.{}", index, part), count);
    values.resize(padded);
    terms.insert(terms.end(), values.begin(), values.end());
  }
  return loader.upload(terms).reshaped({2, padded});
}

// ONNX orders the gates i, o, f, g, and Program::lstm_cell i, f, g, o.
int stored_gate(int row) {
  constexpr std::array order{0, 2, 3, 1};
  return (order.at(row % gates / hidden) * hidden) + (row % hidden);
}

// The exporter numbered each layer's biases, input weights and recurrent weights in turn.
std::string lstm_tensor(int layer, int part) {
  return fmt::format("onnx::LSTM_{}", 783 + (43 * layer) + part);
}

HostLinear lstm_input(const Loader& loader, int index) {
  const int inputs = index == 0 ? channels : 2 * hidden;
  const auto biases = loader.read(lstm_tensor(index, 0), 4 * gates);
  const auto stored = loader.read(lstm_tensor(index, 1), 2 * gates * inputs);
  HostLinear layer(2 * gates, std::max(inputs, Segmenter::features));
  for (int row = 0; row < layer.rows; ++row) {
    const int direction = row / gates, gate = stored_gate(row);
    std::copy_n(&stored[((direction * gates) + gate) * inputs], inputs, &layer.at(row, 0));
    layer.bias[row] =
        biases[(2 * direction * gates) + gate] + biases[(((2 * direction) + 1) * gates) + gate];
  }
  return layer;
}

HostLinear lstm_recurrent(const Loader& loader, int index, int direction) {
  const auto stored = loader.read(lstm_tensor(index, 2), 2 * gates * hidden);
  HostLinear layer(gates, hidden);
  for (int row = 0; row < gates; ++row) {
    std::copy_n(&stored[((direction * gates) + stored_gate(row)) * hidden], hidden,
                &layer.at(row, 0));
  }
  return layer;
}

HostLinear head_layer(const Loader& loader, int index) {
  const bool last = index == 2;
  const int inputs = index == 0 ? 2 * hidden : hidden;
  const int outputs = last ? runtime::segmentation::classes : hidden;
  const auto stored = loader.read(fmt::format("onnx::MatMul_{}", 915 + index), inputs * outputs);
  HostLinear layer(last ? Segmenter::scores : outputs, inputs);
  for (int i = 0; i < std::ssize(stored); ++i) layer.at(i % outputs, i / outputs) = stored[i];
  layer.bias =
      loader.read(last ? "classifier.bias" : fmt::format("linear.{}.bias", index), outputs);
  layer.bias.resize(layer.rows);
  return layer;
}

}  // namespace

Segmenter::Segmenter(const Loader& loader)
    : activation_(loader.activation()),
      gain_(loader.read("sincnet.wav_norm1d.weight", 1)[0]),
      shift_(loader.read("sincnet.wav_norm1d.bias", 1)[0]),
      zero_(loader.upload({0})),
      convolutions_{loader.pack(band_filters(loader), WeightFormat::f32),
                    loader.pack(convolution(loader, 1, bands, bands), WeightFormat::f16),
                    loader.pack(convolution(loader, 2, channels, features), WeightFormat::f16)},
      norms_{norm_terms(loader, 0, bands, bands), norm_terms(loader, 1, channels, features),
             norm_terms(loader, 2, channels, features)} {
  for (int i = 0; i < std::ssize(lstm_); ++i) {
    lstm_.at(i) = {
        loader.pack(lstm_input(loader, i)),
        {loader.pack(lstm_recurrent(loader, i, 0)), loader.pack(lstm_recurrent(loader, i, 1))}};
  }
  for (int i = 0; i < std::ssize(head_); ++i)
    head_.at(i) = loader.pack(head_layer(loader, i), WeightFormat::f16);
}

void Segmenter::normalise(std::span<const float> samples, std::span<float> out) const {
  constexpr size_t lanes = 8;  // Separate sums, which need not wait for each other.
  static_assert(runtime::segmentation::samples % lanes == 0);
  std::array<double, lanes> sums{}, squares{};
  for (size_t first = 0; first < samples.size(); first += lanes) {
    for (size_t i = 0; i < lanes; ++i) {
      const double value = samples[first + i];
      sums[i] += value;
      squares[i] += value * value;
    }
  }
  const auto count = static_cast<double>(samples.size());
  const double mean = std::reduce(sums.begin(), sums.end()) / count;
  const double variance = (std::reduce(squares.begin(), squares.end()) / count) - (mean * mean);
  const auto scale = static_cast<float>(gain_ / std::sqrt(std::max(variance, 0.0) + epsilon));
  const auto offset = static_cast<float>(shift_ - (mean * scale));
  std::ranges::transform(samples, out.begin(), [=](float x) { return (x * scale) + offset; });
}

Tensor Segmenter::filter(Program& p, const Tensor& samples) const {
  const int64_t windows = samples.rows();
  const int64_t steps = ((runtime::segmentation::samples - band_taps) / band_stride) + 1;
  const int64_t groups = (steps + band_group - 1) / band_group;
  Tensor x = convolutions_[0](p, sliding(samples, groups, group_taps, band_group * band_stride))
                 .reshaped({windows, groups * band_group, bands})
                 .slice(1, 0, steps);
  x = p.instance_norm(p.max_pool(x, pool, true), norms_[0], epsilon, leak);
  for (size_t i = 1; i < convolutions_.size(); ++i) {
    const Tensor flat = x.reshaped({windows, x.rows() * x.columns()});
    x = convolutions_.at(i)(p, sliding(flat, x.rows() - taps + 1, taps * x.columns(), x.columns()));
    x = p.instance_norm(p.max_pool(x, pool), norms_.at(i), epsilon, leak);
  }
  return x;
}

// One layer: every frame's input in one product, and then a step at a time in each direction.
Tensor Segmenter::sweep(Program& p, const Lstm& layer, const Tensor& x) const {
  const int64_t windows = x.size(0), frames = x.size(1);
  const Tensor sums = layer.input(p, x, {.type = DType::f32});
  Tensor out = p.scratch(activation_, {windows, frames, 2 * hidden});
  for (const int direction : {0, 1}) {
    const Tensor cell = p.scratch(DType::f32, {windows, hidden});
    p.copy(zero_, cell);
    Tensor state;
    for (int64_t step = 0; step < frames; ++step) {
      const int64_t frame = direction == 0 ? step : frames - 1 - step;
      const Tensor own = sums.select(1, frame).slice(1, direction * gates, gates);
      if (state) layer.recurrent.at(direction)(p, state, {.add = own, .out = own});
      state = out.select(1, frame).slice(1, direction * hidden, hidden);
      p.lstm_cell(own, cell, state);
    }
  }
  return out;
}

void Segmenter::classify(Program& p, Tensor x, const Tensor& out) const {
  for (const Lstm& layer : lstm_) x = sweep(p, layer, x);
  x = p.affine(head_[0](p, x), {.slope = leak});
  x = p.affine(head_[1](p, x), {.slope = leak});
  head_[2](p, x, {.out = out});
}

}  // namespace harken::speakers
