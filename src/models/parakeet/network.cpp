#include "models/parakeet/network.h"

namespace harken::parakeet {
namespace {

using kernels::Activation;
using kernels::DType;
using kernels::Program;
using kernels::Tensor;

Tensor apply(Program& p, const Linear& layer, const Tensor& x,
             Activation activation = Activation::none) {
  return p.linear(x, layer.weights, {.bias = layer.bias, .activation = activation});
}

// Tensor cores take only rows of the activation type.
Tensor narrowed(Program& p, const Weights& w, const Tensor& x) {
  if (x.type == w.activation) return x;
  Tensor copy = p.scratch(w.activation, x.sizes());
  p.copy(x, copy);
  return copy;
}

void add_to(Program& p, const Tensor& stream, const Linear& layer, const Tensor& x) {
  p.linear(x, layer.weights, {.bias = layer.bias, .add = stream, .out = stream});
}

// Three convolutions that each halve time and frequency.
Tensor subsample(Program& p, const Weights& w, const Tensor& mel, const Bounds& bounds) {
  const int64_t rows = mel.rows(), bins = mel.columns(), channels = w.config.channels;
  const auto halving = [&](const Tensor& taps) {
    return kernels::Depthwise{taps.reshaped({10, taps.elements() / 10}), 3, 3, 2};
  };
  const Tensor patches =
      p.depthwise(mel.reshaped({rows, bins, 1}).broadcast({rows, bins, patch_width}), bounds[0],
                  halving(w.patch_taps));
  // The first convolution's output is the network's largest tensor by far, so it is made and
  // halved again one band of channels at a time.
  constexpr int64_t band = 64;
  const Tensor filters = narrowed(p, w, w.first_convolution.reshaped({patch_width, channels}));
  Tensor x = p.scratch(w.activation, {rows / 4, bins / 4, channels});
  for (int64_t first = 0; first < channels; first += band) {
    const auto of_band = [&](const Tensor& all) {
      return all.slice(-1, first, std::min(band, channels - first));
    };
    const Tensor wide = p.matmul(patches.reshaped({rows / 2 * bins / 2, patch_width}),
                                 of_band(filters), {.activation = Activation::relu});
    kernels::Depthwise filter = halving(w.halvings[0].taps);
    filter.taps = of_band(filter.taps);
    p.depthwise(wide.reshaped({rows / 2, bins / 2, wide.columns()}), bounds[1], filter, of_band(x));
  }
  x = apply(p, w.halvings[0].pointwise, x, Activation::relu);
  x = p.depthwise(x, bounds[2], halving(w.halvings[1].taps));
  x = apply(p, w.halvings[1].pointwise, x, Activation::relu);
  return p.linear(x.reshaped({rows / 8, bins / 8 * channels}), w.flatten.weights,
                  {.bias = w.flatten.bias, .type = DType::f32});
}

void feed_forward(Program& p, const FeedForward& layer, const Tensor& x) {
  add_to(p, x, layer.down, apply(p, layer.up, p.layer_norm(x, layer.norm), Activation::silu));
}

void attend(Program& p, const Block& block, const Tensor& x, const Tensor& bounds,
            const Tensor& positions, int heads) {
  const Tensor qkv = apply(p, block.qkv, p.layer_norm(x, block.attention_norm));
  const Tensor biases = block.attention_biases.reshaped({2, x.columns()});
  add_to(p, x, block.attended, p.relative_attention(qkv, bounds, {positions, biases, heads}));
}

void convolve(Program& p, const Block& block, const Tensor& x, const Tensor& bounds, int taps) {
  const Tensor gated = p.glu(apply(p, block.gated, p.layer_norm(x, block.convolution_norm)));
  const Tensor filtered = p.depthwise(gated.reshaped({x.rows(), 1, x.columns()}), bounds,
                                      {.taps = block.taps.reshaped({taps + 1, x.columns()}),
                                       .tall = taps,
                                       .activation = Activation::silu});
  add_to(p, x, block.convolved, filtered.reshaped(x.sizes()));
}

}  // namespace

Tensor encode(Program& p, const Weights& w, const Tensor& mel, const Bounds& bounds,
              std::span<const Tensor> positions) {
  Tensor x = subsample(p, w, mel, bounds);
  for (size_t i = 0; i < w.blocks.size(); ++i) {
    const Block& block = w.blocks[i];
    feed_forward(p, block.before, x);
    attend(p, block, x, bounds[3], positions[i], w.config.heads);
    convolve(p, block, x, bounds[3], w.config.taps);
    feed_forward(p, block.after, x);
    x = p.layer_norm(x, block.norm, i + 1 < w.blocks.size() ? DType::f32 : w.activation);
  }
  return x;
}

void predict(Program& p, const Weights& w, const Tensor& tokens, const Tensor& states) {
  const int64_t width = w.config.predictor_width;
  const auto part = [&](size_t index) {
    return states.slice(1, static_cast<int64_t>(index) * width, width);
  };
  Tensor x = narrowed(p, w, p.gather(w.embedding, tokens));
  for (size_t i = 0; i < w.lstm.size(); ++i) {
    const LstmLayer& layer = w.lstm[i];
    const Tensor gates =
        p.linear(x, layer.input.weights, {.bias = layer.input.bias, .type = DType::f32});
    p.linear(narrowed(p, w, part(2 * i)), layer.recurrent, {.add = gates, .out = gates});
    p.lstm_cell(gates, part((2 * i) + 1), part(2 * i));
    x = narrowed(p, w, part(2 * i));
  }
  p.linear(x, w.project_text, {.out = part(2 * w.lstm.size())});
}

void join(Program& p, const Weights& w, const Tensor& audio, const Tensor& texts,
          const Tensor& indices, const Tensor& logits) {
  const Tensor sum = p.gather(texts, indices);
  p.add_repeat(sum, audio, {.activation = Activation::relu});
  p.linear(narrowed(p, w, sum), w.joint.weights, {.bias = w.joint.bias, .out = logits});
}

}  // namespace harken::parakeet
