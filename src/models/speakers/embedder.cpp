// Tensors are [clips, time, frequency, channel]. Each batch norm that follows a product is folded
// into it. The head has only 32 channels, so its products give several frequencies at once.
#include "models/speakers/embedder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace harken::speakers {
namespace {

using kernels::Activation;
using kernels::Program;
using kernels::Tensor;
using kernels::WeightFormat;

constexpr int channels = 32;
constexpr int opening_group = 8;
constexpr int last_bins = FilterBank::bins / 8;
constexpr int halving_taps = 5;
constexpr int narrow_width = 128, growth = 32;
constexpr std::array block_layers{12, 24, 16};
constexpr std::array dilations{1, 2, 2};
constexpr int frames = (runtime::embedding::frames + 1) / 2;
// A gate sees the mean of the clip plus that of its own 100 frames, which here are the same.
static_assert(frames <= 100);

struct BatchNorm {
  std::vector<float> gain, shift;
};

BatchNorm batch_norm(const Loader& loader, const std::string& name, int count, bool learnt = true) {
  BatchNorm norm{learnt ? loader.read(name + ".weight", count) : std::vector<float>(count, 1),
                 learnt ? loader.read(name + ".bias", count) : std::vector<float>(count)};
  const auto mean = loader.read(name + ".running_mean", count);
  const auto variance = loader.read(name + ".running_var", count);
  for (int i = 0; i < count; ++i) {
    norm.gain[i] /= std::sqrt(std::max(variance[i], 0.0F) + 1e-5F);
    norm.shift[i] -= mean[i] * norm.gain[i];
  }
  return norm;
}

// The norm repeats down the rows.
HostLinear folded(HostLinear layer, const BatchNorm& norm) {
  for (int row = 0; row < layer.rows; ++row) {
    const size_t channel = row % norm.gain.size();
    for (float& weight : std::span(&layer.at(row, 0), layer.columns)) weight *= norm.gain[channel];
    layer.bias[row] = norm.shift[channel];
  }
  return layer;
}

kernels::Affine norm_and_relu(const Loader& loader, const std::string& name, int count) {
  const BatchNorm norm = batch_norm(loader, name + ".batchnorm", count);
  return {.gain = loader.upload(norm.gain), .shift = loader.upload(norm.shift), .slope = 0};
}

// A square convolution of the head, as a product that gives `group` neighbouring frequencies.
struct Square {
  int side = 3;
  int stride = 1;  // Along frequency.
  int inputs = channels;
  int group = 2;
  int wide = side + stride;  // The frequencies in a patch.
  int lead = 0;              // Those of them that no output reads, at its start.
};

HostLinear square(const Loader& loader, const std::string& name, const std::string& norm,
                  const Square& shape) {
  const int side = shape.side;
  const auto stored = loader.read(name + ".weight", channels * shape.inputs * side * side);
  HostLinear layer(shape.group * channels, side * shape.wide * shape.inputs);
  for (int i = 0; i < std::ssize(stored); ++i) {
    const int time = i % side, frequency = i / side % side;
    const int input = i / side / side % shape.inputs, output = i / side / side / shape.inputs;
    for (int member = 0; member < shape.group; ++member) {
      const int place = (time * shape.wide) + shape.lead + (member * shape.stride) + frequency;
      layer.at((member * channels) + output, (place * shape.inputs) + input) = stored[i];
    }
  }
  return folded(std::move(layer), batch_norm(loader, norm, channels));
}

// A convolution over time, with its taps outermost as in a patch.
HostLinear temporal(const Loader& loader, const std::string& name, int outputs, int inputs,
                    int taps = 1) {
  HostLinear layer(outputs, taps * inputs);
  layer.weights = loader.read(name + ".weight", outputs * inputs * taps);
  if (taps == 1) return layer;
  const std::vector<float> stored = layer.weights;
  for (int i = 0; i < std::ssize(stored); ++i)
    layer.at(i / taps / inputs, (i % taps * inputs) + (i / taps % inputs)) = stored[i];
  return layer;
}

HostLinear halving(const Loader& loader) {
  constexpr int inputs = channels * last_bins;
  HostLinear layer = temporal(loader, "xvector.tdnn.linear", narrow_width, inputs, halving_taps);
  // The original has the channels outside the frequencies.
  const std::vector<float> stored = layer.weights;
  for (int i = 0; i < std::ssize(stored); ++i) {
    const int input = i % inputs;
    layer.weights[i - input + (input % last_bins * channels) + (input / last_bins)] = stored[i];
  }
  return folded(std::move(layer),
                batch_norm(loader, "xvector.tdnn.nonlinear.batchnorm", narrow_width));
}

Linear gating(const Loader& loader, const std::string& name, int outputs, int inputs, float gain) {
  HostLinear layer = temporal(loader, name, outputs, inputs);
  for (float& weight : layer.weights) weight *= gain;
  layer.bias = loader.read(name + ".bias", outputs);
  return loader.pack(layer, WeightFormat::f32);
}

HostLinear projection(const Loader& loader, int inputs) {
  constexpr int width = runtime::embedding::width;
  HostLinear layer = temporal(loader, "xvector.dense.linear", width, 2 * inputs);
  const float unbiased = std::sqrt(frames / (frames - 1.0F));
  for (int row = 0; row < width; ++row) {
    for (float& weight : std::span(&layer.at(row, inputs), inputs)) weight *= unbiased;
  }
  return folded(std::move(layer),
                batch_norm(loader, "xvector.dense.nonlinear.batchnorm", width, false));
}

Tensor convolve(Program& p, const Linear& layer, const Tensor& x, int stride,
                Activation activation) {
  const Tensor pairs =
      p.patches(x, {.tall = 3, .wide = 3 + stride, .left = 1, .across = 2 * stride});
  return layer(p, pairs, {.activation = activation})
      .reshaped({x.size(0), x.size(1), x.size(2) / stride, channels});
}

Tensor over_time(Program& p, const Tensor& x, const kernels::Patches& shape) {
  return p.patches(x.reshaped({x.size(0), x.size(1), 1, x.columns()}), shape).select(2, 0);
}

}  // namespace

Embedder::Embedder(const Loader& loader)
    : activation_(loader.activation()),
      filter_bank_(loader),
      opening_(loader.pack(square(loader, "head.conv1", "head.bn1",
                                  {.inputs = 1,
                                   .group = opening_group,
                                   .wide = 3 * opening_group,
                                   .lead = opening_group - 1}),
                           WeightFormat::f16)),
      closing_(
          loader.pack(square(loader, "head.conv2", "head.bn2", {.stride = 2}), WeightFormat::f16)),
      halving_(loader.pack(halving(loader))) {
  for (size_t i = 0; i < residuals_.size(); ++i) {
    const std::string name = fmt::format("head.layer{}.{}.", (i / 2) + 1, i % 2);
    const auto part = [&](const char* weights, const char* norm, const Square& shape) {
      return loader.pack(square(loader, name + weights, name + norm, shape), WeightFormat::f16);
    };
    const bool halves = i % 2 == 0;
    residuals_.at(i) = {
        part("conv1", "bn1", {.stride = halves ? 2 : 1}), part("conv2", "bn2", {}),
        halves ? part("shortcut.0", "shortcut.1", {.side = 1, .stride = 2, .wide = 4}) : Linear{}};
  }
  int width = narrow_width;
  for (size_t i = 0; i < blocks_.size(); ++i) {
    Block& block = blocks_.at(i);
    for (int n = 0; n < block_layers.at(i); ++n, width += growth) {
      const std::string name = fmt::format("xvector.block{}.tdnnd{}.", i + 1, n + 1);
      block.layers.push_back(
          {norm_and_relu(loader, name + "nonlinear1", width),
           loader.pack(folded(temporal(loader, name + "linear1", narrow_width, width),
                              batch_norm(loader, name + "nonlinear2.batchnorm", narrow_width))),
           loader.pack(temporal(loader, name + "cam_layer.linear_local", growth, narrow_width, 3)),
           gating(loader, name + "cam_layer.linear1", narrow_width / 2, narrow_width, 2),
           gating(loader, name + "cam_layer.linear2", growth, narrow_width / 2, 1)});
    }
    const std::string name = fmt::format("xvector.transit{}.", i + 1);
    block.norm = norm_and_relu(loader, name + "nonlinear", width);
    HostLinear transit = temporal(loader, name + "linear", width / 2, width);
    width /= 2;
    if (&block == &blocks_.back()) {
      transit =
          folded(std::move(transit), batch_norm(loader, "xvector.out_nonlinear.batchnorm", width));
    }
    block.transit = loader.pack(transit);
  }
  projection_ = loader.pack(projection(loader, width), WeightFormat::f32);
}

Tensor Embedder::head(Program& p, const Tensor& features) const {
  const int64_t clips = features.size(0), time = features.size(1);
  Tensor x = features.reshaped({clips, time, FilterBank::bins / opening_group, opening_group});
  x = opening_(p, p.patches(x, {.tall = 3, .wide = 3, .left = 1}), {.activation = Activation::relu})
          .reshaped({clips, time, FilterBank::bins, channels});
  for (const Residual& block : residuals_) {
    const bool halves = block.shortcut.weights.rows > 0;
    Tensor y = convolve(p, block.first, x, halves ? 2 : 1, Activation::relu);
    y = convolve(p, block.second, y, 1, Activation::none);
    if (halves) x = block.shortcut(p, x.reshaped({clips, time, x.size(2) / 4, 4 * channels}));
    const kernels::Shape flat{y.elements()};
    x = p.affine(y.reshaped(flat), {.shift = x.reshaped(flat), .slope = 0}).reshaped(y.sizes());
  }
  return convolve(p, closing_, x, 2, Activation::relu)
      .reshaped({clips, time, last_bins * channels});
}

void Embedder::embed(Program& p, const Tensor& samples, const Tensor& out) const {
  const int64_t clips = samples.rows();
  Tensor x = over_time(p, head(p, filter_bank_(p, samples)), {.tall = halving_taps, .down = 2});
  const Linear* entry = &halving_;
  for (size_t i = 0; i < blocks_.size(); ++i) {
    const Block& block = blocks_.at(i);
    // Each layer reads all the columns so far, and adds its own.
    const Tensor all = p.scratch(activation_, {clips, frames, block.transit.weights.columns});
    int64_t width = entry->weights.rows;
    (*entry)(p, x,
             {.out = all.slice(2, 0, width),
              .activation = i == 0 ? Activation::relu : Activation::none});
    for (const Gated& layer : block.layers) {
      x = layer.narrow(p, p.affine(all.slice(2, 0, width), layer.norm),
                       {.activation = Activation::relu});
      Tensor gate = p.moments(x).select(1, 0);
      gate = layer.squeeze(p, gate, {.activation = Activation::relu});
      gate = layer.gate(p, gate, {.activation = Activation::sigmoid});
      x = layer.local(p, over_time(p, x, {.tall = 3, .dilation = dilations.at(i)}));
      p.affine(x, {.gain = gate.reshaped({clips, 1, growth}), .out = all.slice(2, width, growth)});
      width += growth;
    }
    x = p.affine(all, block.norm);
    entry = &block.transit;
  }
  x = (*entry)(p, x, {.activation = Activation::relu});
  constexpr int parts = runtime::embedding::parts;
  const Tensor by_part = p.moments(x.reshaped({clips * parts, frames / parts, x.columns()}));
  const Tensor statistics = p.scratch(kernels::DType::f32, {clips, 1 + parts, 2 * x.columns()});
  p.copy(p.moments(x).reshaped({clips, 1, 2 * x.columns()}), statistics.slice(1, 0, 1));
  p.copy(by_part.reshaped({clips, parts, 2 * x.columns()}), statistics.slice(1, 1, parts));
  projection_(p, statistics, {.out = out.reshaped({clips, 1 + parts, runtime::embedding::width})});
}

}  // namespace harken::speakers
