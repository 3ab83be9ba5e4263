#include "models/whisper/network/weights.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <string>

#include "models/whisper/files/description.h"
#include "models/whisper/network/mel.h"
#include "runtime/loading.h"

namespace harken::whisper {
namespace {

using kernels::DType;
using kernels::HostMatrix;
using kernels::Rounding;
using kernels::Tensor;
using kernels::WeightFormat;

constexpr int taps = 3;

// Matrices of one width and encoding, one below the other.
HostMatrix stack(const std::vector<HostMatrix>& parts) {
  struct Storage {
    std::vector<std::byte> data;
    std::vector<float> scales, offsets;
  };
  auto storage = std::make_shared<Storage>();
  HostMatrix whole = parts.front();
  whole.rows = 0;
  storage->data.reserve(parts.size() * whole.data.size());
  for (const HostMatrix& part : parts) {
    if (part.group != whole.group || part.offsets.empty() != whole.offsets.empty()) {
      throw Error(ErrorCode::bad_model,
                  "the model quantises queries, keys and values in different ways; "
                  "load it with f16 weights");
    }
    storage->data.insert(storage->data.end(), part.data.begin(), part.data.end());
    storage->scales.insert(storage->scales.end(), part.scales.begin(), part.scales.end());
    storage->offsets.insert(storage->offsets.end(), part.offsets.begin(), part.offsets.end());
    whole.rows += part.rows;
  }
  whole.data = storage->data;
  whole.scales = storage->scales;
  whole.offsets = storage->offsets;
  whole.owner = storage;
  return whole;
}

class Loader {
 public:
  Loader(const Checkpoint& checkpoint, const kernels::Device& device, WeightFormat format,
         Rounding rounding = Rounding::none)
      : checkpoint_(checkpoint),
        device_(device),
        format_(format),
        rounding_(rounding),
        width_(checkpoint.config().width),
        hidden_(checkpoint.config().hidden) {}

  [[nodiscard]] Tensor upload(const std::vector<float>& values, const kernels::Shape& shape) const {
    return device_.upload(DType::f32, shape, std::as_bytes(std::span(values)));
  }

  [[nodiscard]] Tensor vector(const std::string& name, int size) const {
    return upload(checkpoint_.floats(name, size), {size});
  }

  [[nodiscard]] Tensor positions(const std::string& name, int count) const {
    return upload(checkpoint_.floats(name, int64_t{count} * width_), {count, width_});
  }

  [[nodiscard]] kernels::PackedMatrix matrix(const std::string& name, int rows, int columns) const {
    return pack(checkpoint_.matrix(name, rows, columns), format_for(name, format_));
  }

  [[nodiscard]] kernels::Norm norm(const std::string& name) const {
    return {.gain = vector(name + ".weight", width_), .bias = vector(name + ".bias", width_)};
  }

  [[nodiscard]] Linear linear(const std::string& name, int outputs, int inputs) const {
    return {matrix(name + ".weight", outputs, inputs), vector(name + ".bias", outputs)};
  }

  // Checkpoints hold [out, in, tap]; Program::unfold lays its rows out as [tap, in].
  [[nodiscard]] Linear convolution(const std::string& name, int inputs) const {
    const int columns = inputs * taps;
    const HostMatrix stored = checkpoint_.matrix(name + ".weight", width_, columns);
    std::vector<float> row(columns);
    std::vector<float> values(static_cast<size_t>(width_) * columns);
    for (int out = 0; out < width_; ++out) {
      stored.decode_row(out, row);
      for (int i = 0; i < columns; ++i) {
        values[(out * columns) + (i % taps * inputs) + (i / taps)] = row[i];
      }
    }
    const HostMatrix reordered{
        .rows = width_, .columns = columns, .data = std::as_bytes(std::span(values))};
    return {device_.pack(reordered, format_for(name + ".weight", format_)),
            vector(name + ".bias", width_)};
  }

  [[nodiscard]] SelfAttentionWeights self_attention(const std::string& layer) const {
    const std::string name = layer + ".self_attn";
    WeightFormat format = WeightFormat::int4;
    const std::vector<std::string> names{name + ".q_proj.weight", name + ".k_proj.weight",
                                         name + ".v_proj.weight"};
    for (const std::string& part : names) format = std::min(format, format_for(part, format_));
    std::vector<HostMatrix> parts;
    parts.reserve(names.size());
    for (const std::string& part : names) parts.push_back(checkpoint_.matrix(part, width_, width_));
    // What the device will round is not rounded here first.
    if (rounding_ != Rounding::none)
      format = std::ranges::min(parts, {}, &HostMatrix::format).format;
    for (HostMatrix& part : parts) part = convert(part, format);
    std::vector<float> bias = checkpoint_.floats(name + ".q_proj.bias", width_);
    const std::vector<float> value_bias = checkpoint_.floats(name + ".v_proj.bias", width_);
    bias.resize(2 * bias.size());  // Keys have none.
    bias.insert(bias.end(), value_bias.begin(), value_bias.end());
    return {.norm = norm(layer + ".self_attn_layer_norm"),
            .qkv = {pack(stack(parts), format), upload(bias, {3 * width_})},
            .out = linear(name + ".out_proj", width_, width_)};
  }

  [[nodiscard]] CrossAttentionWeights cross_attention(const std::string& layer) const {
    const std::string name = layer + ".encoder_attn";
    return {.norm = norm(layer + ".encoder_attn_layer_norm"),
            .query = linear(name + ".q_proj", width_, width_),
            .memory = {.key = matrix(name + ".k_proj.weight", width_, width_),
                       .value = matrix(name + ".v_proj.weight", width_, width_),
                       .value_bias = vector(name + ".v_proj.bias", width_)},
            .out = linear(name + ".out_proj", width_, width_)};
  }

  [[nodiscard]] MlpWeights mlp(const std::string& layer) const {
    return {.norm = norm(layer + ".final_layer_norm"),
            .up = linear(layer + ".fc1", hidden_, width_),
            .down = linear(layer + ".fc2", width_, hidden_)};
  }

 private:
  [[nodiscard]] kernels::PackedMatrix pack(const HostMatrix& matrix, WeightFormat format) const {
    return rounding_ == Rounding::none ? device_.pack(matrix, format)
                                       : device_.pack_rounded(matrix, rounding_);
  }

  const Checkpoint& checkpoint_;
  const kernels::Device& device_;
  WeightFormat format_;
  Rounding rounding_;
  int width_;
  int hidden_;
};

}  // namespace

NetworkWeights load_weights(const Checkpoint& checkpoint, const kernels::Device& device,
                            WeightFormat format, Rounding rounding) {
  const ModelConfig& config = checkpoint.config();
  const Loader load(checkpoint, device, format);
  const Loader load_rounded(checkpoint, device, format, rounding);
  NetworkWeights w{.config = config};
  w.activation = format == WeightFormat::f32 ? DType::f32 : device.info().activation;
  // Products in 8 bits are twenty times coarser than f16, and wait for the stream's traffic.
  if (rounding != Rounding::none) w.encoder_stream = w.activation;
  w.cache = format == WeightFormat::f32 ? DType::f32 : DType::f16;
  w.encoder.resize(config.encoder_layers);
  w.decoder.resize(config.decoder_layers);

  // The embedding is the largest task and needs the most passing memory, so it goes first.
  std::vector<std::function<void()>> tasks;
  tasks.emplace_back([&] {
    w.embedding = load.matrix("decoder.embed_tokens.weight", config.vocabulary, config.width);
  });
  tasks.emplace_back([&] {
    w.spectrum = upload_mel_spectrum(device, config.mel_bins);
    w.convolution1 = load.convolution("encoder.conv1", config.mel_bins);
    w.convolution2 = load.convolution("encoder.conv2", config.width);
    w.audio_positions = load.positions("encoder.embed_positions.weight", audio_frames);
    w.token_positions = load.positions("decoder.embed_positions.weight", text_positions);
    w.encoder_norm = load.norm("encoder.layer_norm");
    w.decoder_norm = load.norm("decoder.layer_norm");
  });
  for (int i = 0; i < config.encoder_layers; ++i) {
    tasks.emplace_back([&, i] {
      const std::string name = fmt::format("encoder.layers.{}", i);
      w.encoder[i] = {load_rounded.self_attention(name), load_rounded.mlp(name)};
    });
  }
  for (int i = 0; i < config.decoder_layers; ++i) {
    tasks.emplace_back([&, i] {
      const std::string name = fmt::format("decoder.layers.{}", i);
      w.decoder[i] = {load.self_attention(name), load.cross_attention(name), load.mlp(name)};
    });
  }
  runtime::load_side_by_side(tasks, device.info());
  return w;
}

size_t estimate_weight_bytes(const ModelConfig& config, WeightFormat format) {
  const auto bytes = [&](const char* name, double count) {
    constexpr std::array<double, 4> per_weight{4, 2, 1.01, 0.625};
    return count * per_weight[static_cast<size_t>(format_for(name, format))];
  };
  const double square = static_cast<double>(config.width) * config.width;
  const double mlp = 2.0 * config.width * config.hidden;
  return static_cast<size_t>(
      bytes("encoder.layers.0.fc1.weight", config.encoder_layers * ((4 * square) + mlp)) +
      bytes("decoder.layers.0.fc1.weight", config.decoder_layers * ((8 * square) + mlp)) +
      bytes("decoder.embed_tokens.weight", static_cast<double>(config.vocabulary) * config.width) +
      bytes("encoder.conv2.weight", taps * square) +
      (4.0 * (audio_frames + text_positions) * config.width));
}

}  // namespace harken::whisper
