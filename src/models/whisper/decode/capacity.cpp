#include "models/whisper/decode/capacity.h"

#include <algorithm>
#include <optional>

#include "models/whisper/decode/search.h"
#include "models/whisper/network/encoder.h"

namespace harken::whisper {
namespace {

using kernels::DeviceKind;

constexpr int start_tokens = 4;
constexpr int usual_best_of = 5;
constexpr size_t large_memory = size_t{32} << 30;
constexpr int large_batch = 128;

int default_batch(const kernels::DeviceInfo& info) {
  switch (info.kind) {
    case DeviceKind::discrete_gpu:
      return info.memory_bytes >= large_memory ? large_batch : 32;
    case DeviceKind::cpu:
      // A few windows already make a CPU's step bound by arithmetic; more would only cost memory.
      return std::clamp(info.threads + 1, 2, 8);
    default:
      return 4;
  }
}

// The widest tensor of one window in the encoder.
size_t hidden_bytes(const ModelConfig& config, size_t element) {
  return size_t{audio_frames} * std::max(config.hidden, 3 * config.width) * element;
}

size_t logit_row_bytes(const ModelConfig& config) {
  return padded_vocabulary(config.vocabulary) * sizeof(float);
}

Capacity capacity_for(int batch, int beam_size) {
  Capacity capacity{.batch = batch, .urgent_slots = batch > 1 ? 1 : 0, .beam_size = beam_size};
  const int window_cells = start_tokens + usual_beam_cells(beam_size);
  capacity.urgent_cells = capacity.urgent_slots * window_cells;
  // There is always room for one window with a full prompt, at any temperature.
  const int least = 1 + max_prompt_tokens + start_tokens +
                    (std::max(beam_size, usual_best_of) * max_sampled_tokens);
  capacity.decoder = {
      .rows = std::max(capacity.slots() * std::max(beam_size, start_tokens), max_alignment_rows),
      .picks = std::max(capacity.slots() * std::max(beam_size, 2), max_beam_size + 1),
      .cells = std::max(batch * window_cells, least) + capacity.urgent_cells};
  return capacity;
}

// Everything but the weights and the slots of audio.
size_t working_bytes(const ModelConfig& config, const Capacity& capacity, size_t activation,
                     size_t cache) {
  const size_t cell = size_t{2} * config.decoder_layers * config.width * cache;
  // The samples, their spectrum and its unfolded form come to about four times the samples.
  const size_t encoder_window =
      4 * (hidden_bytes(config, activation) + (clip_samples * sizeof(float)));
  const size_t row = (size_t{8} * config.hidden * activation) + (text_positions * sizeof(int32_t));
  // The scores of one layer's alignment heads, their sum, and the sum as it is read.
  const size_t alignment =
      (std::min<size_t>(config.alignment_heads.size(), config.width / kernels::head_width) + 2) *
      std::min(capacity.decoder.rows, max_alignment_batch * max_alignment_rows) * audio_frames *
      sizeof(float);
  return (capacity.decoder.cells * cell) + (capacity.decoder.picks * logit_row_bytes(config)) +
         (capacity.encoder_batch * encoder_window) + (capacity.decoder.rows * row) + alignment;
}

}  // namespace

kernels::MemorySpec memory_spec(const NetworkWeights& weights, int slots, int beam_size) {
  kernels::MemorySpec spec{.slots = slots, .frames = audio_frames, .type = weights.cache};
  spec.run = beam_size;
  spec.rounded = weights.rounded_memory;
  for (const DecoderLayer& layer : weights.decoder) spec.layers.push_back(layer.cross.memory);
  return spec;
}

size_t least_working_bytes(const ModelConfig& config, int beam_size) {
  constexpr size_t half = 2;
  return working_bytes(config, capacity_for(1, beam_size), half, half) +
         (size_t{2} * config.decoder_layers * audio_frames * config.width * half);
}

Capacity plan_capacity(const kernels::Device& device, const NetworkWeights& weights,
                       const CapacityRequest& request) {
  const kernels::DeviceInfo& info = device.info();
  const ModelConfig& config = weights.config;
  const size_t activation = size_of(weights.activation);
  const size_t cache = size_of(weights.cache);
  // One window keeps any other device busy. Small models need more to fill a large GPU.
  const size_t encoder_batch =
      std::min<size_t>(info.kind != DeviceKind::discrete_gpu                      ? 1
                       : config.width >= 1024 && info.memory_bytes < large_memory ? 8
                                                                                  : 16,
                       info.max_buffer_bytes / hidden_bytes(config, activation));

  const auto fitting = [&](int batch, size_t bytes) -> std::optional<Capacity> {
    Capacity capacity = capacity_for(batch, request.beam_size);
    capacity.encoder_batch = std::clamp(static_cast<int>(encoder_batch), 1, (batch + 1) / 2);
    const kernels::MemorySpec spec = memory_spec(weights, capacity.slots(), request.beam_size);
    const size_t largest =
        std::max(capacity.decoder.picks * logit_row_bytes(config),
                 static_cast<size_t>(capacity.decoder.cells) * config.width * cache);
    const size_t total = working_bytes(config, capacity, activation, cache) +
                         (capacity.slots() * AudioMemory::bytes_per_slot(device, spec));
    const bool fits = capacity.slots() <= device.max_slots(spec) &&
                      largest <= info.max_buffer_bytes && total <= bytes;
    return fits || batch == 1 ? std::optional(capacity) : std::nullopt;
  };

  int batch = request.batch > 0 ? request.batch : default_batch(info);
  // A larger batch is a little faster still, which is worth only a small share of the memory.
  if (request.batch <= 0 && batch == large_batch && fitting(2 * batch, info.memory_bytes / 6))
    batch *= 2;
  for (;; --batch) {
    if (const auto capacity = fitting(batch, request.bytes)) return *capacity;
  }
}

}  // namespace harken::whisper
