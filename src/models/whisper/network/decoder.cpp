#include "models/whisper/network/decoder.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace harken::whisper {
namespace {

using kernels::DType;
using kernels::pick_rule_words;
using kernels::Tensor;

constexpr size_t max_programs = 512;
constexpr int longest_run = 16;  // Of the rows that share a pass over a window.

// The input buffer is five vectors by row, one by pick, the rules, and the table of cells.
constexpr int vectors_by_row = 5;

int mask_words(int vocabulary) { return (vocabulary + 31) / 32; }

// Always has room for one mask.
std::vector<uint32_t> mask_bits(std::span<const std::vector<int>> masks, int vocabulary) {
  const int words = mask_words(vocabulary);
  std::vector<uint32_t> bits(std::max<size_t>(masks.size(), 1) * words);
  for (size_t i = 0; i < masks.size(); ++i) {
    for (const int token : masks[i]) {
      if (token >= 0 && token < vocabulary) bits[(i * words) + (token / 32)] |= 1U << (token % 32);
    }
  }
  return bits;
}

Tensor upload_masks(const kernels::Device& device, const std::vector<std::vector<int>>& masks,
                    int vocabulary) {
  const std::vector<uint32_t> bits = mask_bits(masks, vocabulary);
  const int words = mask_words(vocabulary);
  return device.upload(DType::i32, {std::ssize(bits) / words, words},
                       std::as_bytes(std::span(bits)));
}

}  // namespace

Decoder::Decoder(kernels::Device device, const NetworkWeights& weights, AudioMemory& memory,
                 const DecoderLimits& limits, const std::vector<std::vector<int>>& masks,
                 runtime::Profile* profile)
    : device_(std::move(device)),
      weights_(weights),
      limits_(limits),
      profile_(profile),
      audio_(memory),
      queue_(device_.queue(kernels::Priority::urgent)) {
  const ModelConfig& config = weights.config;
  for (int i = 0; i < config.decoder_layers; ++i) {
    text_.push_back({device_.allocate(weights.cache, {limits.cells, config.width}),
                     device_.allocate(weights.cache, {limits.cells, config.width})});
  }
  const auto& listed = config.alignment_heads;
  heads_ = static_cast<int>(std::min(listed.size(), max_alignment_heads));
  for (int i = 0; i < heads_; ++i) {
    const auto& [layer, head] = listed[i * listed.size() / heads_];
    heads_by_layer_[layer].push_back(head);
  }
  masks_ = upload_masks(device_, masks, config.vocabulary);
  inputs_ = device_.allocate(
      DType::i32, {limits.rows * (vectors_by_row + 1 + pick_rule_words + text_positions)});
  logits_ = device_.allocate(DType::f32, {limits.picks, padded_vocabulary(config.vocabulary)})
                .slice(1, 0, config.vocabulary);
  results_ =
      device_.allocate(DType::i32, {limits.picks * kernels::pick_result_words(kernels::max_picks)});
}

// Sizes are 4, 5 or 6 times a power of two, so that five beams fit exactly. A CPU pays for each
// padding row and next to nothing for a new program, so there small sizes are kept as they are.
int Decoder::round_up(int count, int limit) const {
  if (count <= (device_.info().kind == kernels::DeviceKind::cpu ? 128 : 6)) return count;
  const auto unit = static_cast<int>(std::bit_floor(static_cast<unsigned>(count)) / 4);
  const int units = (count + unit - 1) / unit;
  return std::min(unit * (units == 7 ? 8 : units), limit);
}

Decoder::Bucket Decoder::bucket_for(const StepInput& input) const {
  Bucket bucket{.rows = round_up(input.rows(), limits_.rows),
                .picks = round_up(input.picks(), limits_.picks)};
  if (bucket.picks * 4 >= bucket.rows * 3 && bucket.rows <= limits_.picks) {
    bucket.picks = bucket.rows;
  }
  constexpr int usual_beam = 5;
  bucket.choices = input.choices == 1                ? 1
                   : input.choices <= usual_beam + 1 ? usual_beam + 1
                                                     : kernels::max_picks;
  int windows = 1;
  for (int i = 1; i < input.rows(); ++i) windows += input.slots[i] != input.slots[i - 1] ? 1 : 0;
  const int run = (input.rows() + (windows / 2)) / windows;
  bucket.run = run == 1 ? 1 : run <= 8 ? usual_beam : longest_run;
  return bucket;
}

bool Decoder::choose_memory(const StepInput& input, bool aligning) {
  if (!audio_.folded) return false;
  std::vector<int32_t> slots = input.slots;
  slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
  std::erase(slots, -1);
  const bool able =
      std::ranges::all_of(slots, [&](int32_t slot) { return audio_.slots[slot].folded; });
  if (able && (aligning || std::ssize(slots) >= audio_.fewest_folded)) return true;
  for (const int32_t slot : slots) {
    if (!std::exchange(audio_.slots[slot].usual, true)) unfold(slot);
  }
  return false;
}

void Decoder::unfold(int32_t slot) {
  const Tensor index = inputs_.slice(0, 0, 1);
  if (!unfolding_) {
    kernels::Program p(weights_.activation);
    p.remember(audio_.usual, p.recall(audio_.folded, index), index);
    unfolding_ = device_.compile(p, {.arena = &arena_});
  }
  queue_.write(index, std::as_bytes(std::span(&slot, 1)));
  runtime::run_stage(queue_, unfolding_, profile_, "encode");
}

void Decoder::upload(const StepInput& input, const Bucket& bucket) {
  for (const auto& [number, barred] : input.masks) {
    const std::vector<uint32_t> bits = mask_bits({&barred, 1}, weights_.config.vocabulary);
    queue_.write(masks_.select(0, number), std::as_bytes(std::span(bits)));
  }
  staged_.clear();
  const auto append = [&](const std::vector<int32_t>& values, int size, int32_t padding) {
    staged_.insert(staged_.end(), values.begin(), values.end());
    staged_.insert(staged_.end(), size - values.size(), padding);
  };
  append(input.tokens, bucket.rows, 0);
  append(input.positions, bucket.rows, 0);
  append(input.cells, bucket.rows, -1);
  append(input.starts, bucket.rows, -1);
  append(input.slots, bucket.rows, -1);
  append(input.picked, bucket.picks, -1);

  std::vector<kernels::PickRule> rules(bucket.picks);
  output_.rows.resize(input.picks());
  for (int i = 0; i < input.picks(); ++i) {
    output_.rows[i] = bucket.picks == bucket.rows ? input.picked[i] : i;
    rules[output_.rows[i]] = input.rules[i];
  }
  for (const kernels::PickRule& rule : rules) {
    const auto words = std::bit_cast<std::array<int32_t, pick_rule_words>>(rule);
    staged_.insert(staged_.end(), words.begin(), words.end());
  }
  staged_.insert(staged_.end(), input.table.begin(), input.table.end());
  queue_.write(inputs_, std::as_bytes(std::span(staged_)));
}

const kernels::Executable& Decoder::program(const Bucket& bucket) {
  if (const auto found = programs_.find(bucket); found != programs_.end()) return found->second;
  if (programs_.size() >= max_programs) {
    queue_.finish();
    programs_.clear();
  }
  return programs_[bucket] = device_.compile(record(bucket), {.arena = &arena_});
}

kernels::Program Decoder::record_step(int windows, int beams) const {
  StepInput input;
  for (int row = 0; row < windows * beams; ++row) {
    input.add_rows({&row, 1}, {&row, 1}, row / beams);
    input.add_pick(row, {}, beams > 1 ? beams + 1 : 1);
  }
  return record(bucket_for(input));
}

kernels::Program Decoder::record(const Bucket& bucket) const {
  int64_t used = 0;
  const auto next = [&](int64_t size) {
    return inputs_.slice(0, std::exchange(used, used + size), size);
  };
  TokenRows rows{.run = bucket.run};
  rows.tokens = next(bucket.rows);
  rows.history.positions = next(bucket.rows);
  rows.cells = next(bucket.rows);
  rows.history.starts = next(bucket.rows);
  rows.slots = next(bucket.rows);
  const Tensor picked = next(bucket.picks);
  const Tensor rules = next(bucket.picks * pick_rule_words);
  rows.history.table = next(inputs_.elements() - used);

  const DecoderState state{bucket.folded ? audio_.folded : audio_.usual, text_};
  kernels::Program p(weights_.activation);
  if (bucket.aligned > 0) {
    record_alignment(p, state, rows, bucket.aligned);
  } else if (const Tensor hidden = decode(p, weights_, state, rows); bucket.picks > 0) {
    const Tensor logits = logits_.slice(0, 0, bucket.picks);
    score(p, weights_, bucket.picks == bucket.rows ? hidden : p.gather(hidden, picked), logits);
    p.pick(logits, rules.reshaped({bucket.picks, pick_rule_words}), masks_, bucket.choices,
           Tensor::over(results_.buffer, DType::i32,
                        {bucket.picks, kernels::pick_result_words(bucket.choices)}));
  }
  return p;
}

const StepOutput& Decoder::step(const StepInput& input) {
  Bucket bucket = bucket_for(input);
  bucket.folded = choose_memory(input, false);
  upload(input, bucket);
  runtime::run_stage(queue_, program(bucket), profile_, "decode");
  output_.choices = bucket.choices;
  output_.words.resize(bucket.picks * kernels::pick_result_words(bucket.choices));
  if (bucket.picks > 0) {
    queue_.read(results_, std::as_writable_bytes(std::span(output_.words)));
  } else {
    queue_.finish();
  }
  return output_;
}

std::vector<float> Decoder::logits(int pick) {
  std::vector<float> values(weights_.config.vocabulary);
  queue_.read(logits_.select(0, output_.rows[pick]), std::as_writable_bytes(std::span(values)));
  return values;
}

void Decoder::record_alignment(kernels::Program& p, const DecoderState& state,
                               const TokenRows& rows, int windows) const {
  const int64_t count = rows.tokens.elements(), each = count / windows;
  Tensor sum;
  decode(p, weights_, state, rows, [&](int layer, const Tensor& queries) {
    const auto found = heads_by_layer_.find(layer);
    if (found == heads_by_layer_.end()) return true;
    const std::vector<int>& heads = found->second;
    const Tensor maps = p.scratch(DType::f32, {std::ssize(heads), count, audio_frames});
    for (int64_t first = 0; first < count; first += each) {
      p.attention_map(queries.slice(0, first, each), state.audio, layer,
                      rows.slots.slice(0, first, 1), heads, maps.slice(1, first, each));
    }
    for (int64_t i = 0; i < std::ssize(heads); ++i) {
      if (sum) {
        p.add_repeat(sum, maps.select(0, i));
      } else {
        p.copy(maps.select(0, i), sum = p.scratch(DType::f32, {count, audio_frames}));
      }
    }
    return layer < heads_by_layer_.rbegin()->first;
  });
  p.copy(sum, scores_.slice(0, 0, count));
}

// Coarser than a step's sizes, since each size is another program for each number of windows.
int Decoder::padded_for_alignment(int rows) const {
  constexpr int unit = 32;
  return device_.info().kind == kernels::DeviceKind::cpu ? rows : (rows + unit - 1) / unit * unit;
}

int Decoder::alignment_batch(int rows) const {
  if (device_.info().kind == kernels::DeviceKind::cpu) return 1;
  return std::min(limits_.rows / padded_for_alignment(rows), max_alignment_batch);
}

std::vector<std::vector<uint16_t>> Decoder::align(std::span<const AlignmentInput> windows) {
  if (!scores_) {
    const int most = std::min(limits_.rows, max_alignment_batch * max_alignment_rows);
    scores_ = device_.allocate(DType::f16, {most, audio_frames});
  }
  int each = 0;
  for (const AlignmentInput& window : windows)
    each = std::max(each, padded_for_alignment(static_cast<int>(window.tokens.size())));
  StepInput input;
  for (const AlignmentInput& window : windows) {
    input.add_rows(window.tokens, window.cells, window.slot);
    input.add_padding(each - static_cast<int>(window.tokens.size()));
  }
  const Bucket bucket{.rows = input.rows(),
                      .run = longest_run,
                      .aligned = static_cast<int>(windows.size()),
                      .folded = choose_memory(input, true)};
  upload(input, bucket);
  runtime::run_stage(queue_, program(bucket), profile_, "align");

  std::vector<std::vector<uint16_t>> all;
  for (const AlignmentInput& window : windows) {
    const int64_t first = std::ssize(all) * each + window.first_row;
    const int64_t rows = std::ssize(window.tokens) - window.first_row;
    queue_.read(scores_.slice(0, first, rows),
                std::as_writable_bytes(std::span(all.emplace_back(rows * audio_frames))));
  }
  return all;
}

}  // namespace harken::whisper
