#include "models/parakeet/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace harken::parakeet {
namespace {

using checkpoint::Tensors;
using kernels::WeightFormat;
using Floats = std::vector<float>;
using Recipe = decltype(Entry::recipe);

constexpr float batch_norm_epsilon = 1e-5F;

Recipe scaled(const std::string& name, int64_t count, float factor) {
  return [=](const Tensors& from) {
    Floats values = from.floats(name, count);
    for (float& value : values) value *= factor;
    return values;
  };
}

Recipe joined(const std::vector<std::string>& names, int64_t each) {
  return [=](const Tensors& from) {
    Floats values;
    values.reserve(names.size() * each);
    for (const std::string& name : names) {
      const Floats part = from.floats(name, each);
      values.insert(values.end(), part.begin(), part.end());
    }
    return values;
  };
}

Recipe summed(const std::string& first, const std::string& second, int64_t count) {
  return [=](const Tensors& from) {
    Floats values = from.floats(first, count);
    std::ranges::transform(values, from.floats(second, count), values.begin(), std::plus());
    return values;
  };
}

// Each of the consecutive [rows, columns] matrices in `values` becomes [columns, rows].
Floats transposed(const Floats& values, int64_t rows, int64_t columns) {
  Floats turned(values.size());
  for (int64_t start = 0; start < std::ssize(values); start += rows * columns) {
    for (int64_t i = 0; i < rows * columns; ++i)
      turned[start + (i % columns * rows) + (i / columns)] = values[start + i];
  }
  return turned;
}

// A depthwise convolution as kernels::Depthwise takes it.
Floats taps_of(const Tensors& from, const std::string& name, int64_t channels, int64_t taps,
               bool has_bias) {
  Floats values = transposed(from.floats(name + ".weight", channels * taps), channels, taps);
  const Floats bias = has_bias ? from.floats(name + ".bias", channels) : Floats(channels);
  values.insert(values.end(), bias.begin(), bias.end());
  return values;
}

class Layout {
 public:
  explicit Layout(Weights& w) : config_(w.config), width_(w.config.width) {
    // The network's first steps are small, and its residual stream starts in the thousands.
    narrowest_ = WeightFormat::f16;
    subsampling(w);
    narrowest_ = WeightFormat::int8;
    transducer(w);
    narrowest_ = WeightFormat::int4;
    w.blocks.resize(config_.layers);
    for (int i = 0; i < config_.layers; ++i)
      block(w.blocks[i], fmt::format("encoder.layers.{}.", i));
  }

  std::vector<Entry> entries;

 private:
  void vector(kernels::Tensor& place, const std::string& name, int64_t count, Recipe recipe = {}) {
    entries.push_back({name, 0, count, std::move(recipe), WeightFormat::f32, &place});
  }

  void matrix(kernels::PackedMatrix& place, const std::string& name, int64_t rows, int64_t columns,
              Recipe recipe = {}) {
    entries.push_back({name, rows, columns, std::move(recipe), narrowest_, &place});
  }

  void linear(Linear& place, const std::string& name, int64_t rows, int64_t columns, bool biased) {
    matrix(place.weights, name + ".weight", rows, columns);
    if (biased) vector(place.bias, name + ".bias", rows);
  }

  void norm(kernels::Norm& place, const std::string& name) {
    vector(place.gain, name + ".weight", width_);
    vector(place.bias, name + ".bias", width_);
  }

  void subsampling(Weights& w) {
    const std::string name = "encoder.subsampling.";
    const int64_t channels = config_.channels, bins = config_.mel_bins / 8, width = width_;
    vector(w.first_convolution, name + "layers.0.taps", patch_width * channels,
           [=](const Tensors& from) {
             Floats values = taps_of(from, name + "layers.0", channels, 9, true);
             values.resize(patch_width * channels);
             return values;
           });
    for (int i = 0; i < 2; ++i) {
      const std::string depthwise = fmt::format("{}layers.{}", name, 2 + (3 * i));
      vector(w.halvings[i].taps, depthwise + ".taps", 10 * channels,
             [=](const Tensors& from) { return taps_of(from, depthwise, channels, 9, true); });
      linear(w.halvings[i].pointwise, fmt::format("{}layers.{}", name, 3 + (3 * i)), channels,
             channels, true);
    }
    // Their rows are [channel, bin], and ours [bin, channel].
    const float scale = config_.scales_input != 0 ? std::sqrt(static_cast<float>(width)) : 1;
    matrix(w.flatten.weights, name + "flatten.weight", width, bins * channels,
           [=](const Tensors& from) {
             return transposed(scaled(name + "linear.weight", width * bins * channels, scale)(from),
                               channels, bins);
           });
    vector(w.flatten.bias, name + "flatten.bias", width,
           scaled(name + "linear.bias", width, scale));
  }

  void feed_forward(FeedForward& place, const std::string& layer, int number) {
    const std::string name = fmt::format("{}feed_forward{}.", layer, number);
    norm(place.norm, fmt::format("{}norm_feed_forward{}", layer, number));
    linear(place.up, name + "linear1", config_.hidden, width_, config_.linear_bias != 0);
    matrix(place.down.weights, name + "halved.weight", width_, config_.hidden,
           scaled(name + "linear2.weight", width_ * config_.hidden, 0.5F));
    if (config_.linear_bias == 0) return;
    vector(place.down.bias, name + "halved.bias", width_,
           scaled(name + "linear2.bias", width_, 0.5F));
  }

  void attention(Block& place, const std::string& name) {
    const auto all = [&](const char* part) {
      return std::vector{name + "q_proj" + part, name + "k_proj" + part, name + "v_proj" + part};
    };
    matrix(place.qkv.weights, name + "qkv.weight", 3 * width_, width_,
           joined(all(".weight"), width_ * width_));
    if (config_.linear_bias != 0)
      vector(place.qkv.bias, name + "qkv.bias", 3 * width_, joined(all(".bias"), width_));
    linear(place.attended, name + "o_proj", width_, width_, config_.linear_bias != 0);
    matrix(place.position, name + "relative_k_proj.weight", width_, width_);
    vector(place.attention_biases, name + "biases", 2 * width_,
           joined({name + "bias_u", name + "bias_v"}, width_));
  }

  void convolution(Block& place, const std::string& name) {
    const bool biased = config_.convolution_bias != 0;
    const int64_t width = width_, taps = config_.taps;
    linear(place.gated, name + "pointwise_conv1", 2 * width, width, biased);
    vector(place.taps, name + "taps", (taps + 1) * width, [=](const Tensors& from) {
      const auto of_norm = [&](const char* part) {
        return from.floats(name + "norm." + part, width);
      };
      const Floats gain = of_norm("weight"), shift = of_norm("bias");
      const Floats mean = of_norm("running_mean"), variance = of_norm("running_var");
      Floats values = taps_of(from, name + "depthwise_conv", width, taps, biased);
      for (int64_t c = 0; c < width; ++c) {
        const float scale = gain[c] / std::sqrt(variance[c] + batch_norm_epsilon);
        for (int64_t tap = 0; tap <= taps; ++tap) values[(tap * width) + c] *= scale;
        values[(taps * width) + c] += shift[c] - (mean[c] * scale);
      }
      return values;
    });
    linear(place.convolved, name + "pointwise_conv2", width, width, biased);
  }

  void block(Block& place, const std::string& layer) {
    feed_forward(place.before, layer, 1);
    norm(place.attention_norm, layer + "norm_self_att");
    attention(place, layer + "self_attn.");
    norm(place.convolution_norm, layer + "norm_conv");
    convolution(place, layer + "conv.");
    feed_forward(place.after, layer, 2);
    norm(place.norm, layer + "norm_out");
  }

  void transducer(Weights& w) {
    const int64_t width = config_.predictor_width;
    matrix(w.project_audio.weights, "encoder_projector.weight", width, width_);
    vector(w.project_audio.bias, "joint.input_bias", width,
           summed("encoder_projector.bias", "decoder.decoder_projector.bias", width));
    matrix(w.embedding, "decoder.embedding.weight", config_.vocabulary, width);
    w.lstm.resize(config_.predictor_layers);
    for (int i = 0; i < config_.predictor_layers; ++i) {
      const auto named = [&](const char* part) {
        return fmt::format("decoder.lstm.{}_l{}", part, i);
      };
      matrix(w.lstm[i].input.weights, named("weight_ih"), 4 * width, width);
      matrix(w.lstm[i].recurrent, named("weight_hh"), 4 * width, width);
      vector(w.lstm[i].input.bias, named("bias"), 4 * width,
             summed(named("bias_ih"), named("bias_hh"), 4 * width));
    }
    matrix(w.project_text, "decoder.decoder_projector.weight", width, width);
    linear(w.joint, "joint.head", config_.outputs(), width, true);
  }

  const Config& config_;
  int64_t width_;
  WeightFormat narrowest_ = WeightFormat::f32;  // For the matrices that are being added.
};

}  // namespace

Floats Entry::floats(const Checkpoint& checkpoint) const {
  if (recipe && !checkpoint.arranged) return recipe(*checkpoint.tensors);
  return checkpoint.tensors->floats(name, columns);
}

kernels::HostMatrix Entry::matrix(const Checkpoint& checkpoint, WeightFormat format) const {
  format = std::min(format, narrowest);
  if (!recipe || checkpoint.arranged)
    return convert(checkpoint.tensors->matrix(name, rows, columns), format);
  const auto values = std::make_shared<const Floats>(floats(checkpoint));
  return kernels::convert({.rows = rows,
                           .columns = columns,
                           .data = std::as_bytes(std::span(*values)),
                           .owner = values},
                          format);
}

std::vector<Entry> entries_of(Weights& weights) { return Layout(weights).entries; }

std::vector<Entry> entries_of(const Config& config) {
  Weights weights{.config = config};
  std::vector<Entry> entries = entries_of(weights);
  for (Entry& entry : entries) entry.place = {};
  return entries;
}

}  // namespace harken::parakeet
