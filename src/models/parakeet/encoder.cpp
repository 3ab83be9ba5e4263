#include "models/parakeet/encoder.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <future>
#include <utility>

namespace harken::parakeet {
namespace {

using kernels::DType;
using kernels::Tensor;

constexpr float deviation_epsilon = 1e-5F;
constexpr int lead_hops = 2;  // Of zeros, before the first window.
// The bounds at 8, 4, 2 and 1 rows a frame, and where the frame goes.
constexpr int indices_per_row = (2 * (8 + 4 + 2 + 1)) + 1;
constexpr int middle = most_frames - 1;  // The row of positions for a distance of zero.

bool is_cpu(const kernels::Device& device) {
  return device.info().kind == kernels::DeviceKind::cpu;
}

// Interleaved sines and cosines, for some rows of the table of positions.
std::vector<float> sinusoids(int first, int count, int width) {
  std::vector<float> values(static_cast<size_t>(count) * width);
  for (int column = 0; column < width; column += 2) {
    const double rate = std::pow(10000.0, -static_cast<double>(column) / width);
    for (int row = 0; row < count; ++row) {
      const double angle = (middle - first - row) * rate;
      values[(row * width) + column] = static_cast<float>(std::sin(angle));
      values[(row * width) + column + 1] = static_cast<float>(std::cos(angle));
    }
  }
  return values;
}

}  // namespace

int bucket_for(const kernels::Device& device, int count, int steps, int limit) {
  if (is_cpu(device)) return count;
  const int unit =
      std::max(static_cast<int>(std::bit_floor(static_cast<unsigned>(count))) / steps, 1);
  return std::min((count + unit - 1) / unit * unit, limit);
}

Encoder::Encoder(kernels::Device device, const Weights& weights, Tensor frames, int pass_rows,
                 runtime::Profile* profile)
    : device_(std::move(device)),
      weights_(weights),
      frames_(std::move(frames)),
      pass_rows_(pass_rows),
      profile_(profile),
      arrivals_(
          device_.allocate(DType::f32, {(lead_hops * hop_samples) + (pass_rows * frame_samples)})),
      samples_(device_.allocate(DType::f32, arrivals_.sizes())),
      indices_(device_.allocate(DType::i32, {pass_rows * indices_per_row})),
      queue_(device_.queue()),
      sending_queue_(device_.queue(kernels::Priority::urgent)) {
  kernels::Program move;
  move.copy(arrivals_, samples_);
  move_arrivals_ = device_.compile(move);
  for (size_t i = 0; i < weights.blocks.size(); ++i)
    positions_.push_back(device_.allocate(weights.table, {(2 * middle) + 1, weights.config.width}));
  // A GPU's tiles read distances that no window has, and there the whole table takes no time.
  if (!is_cpu(device_)) reach(most_frames);
  // The largest goes first: the others then fit its arena, and a lack of memory shows at once.
  program(pass_rows);
}

// Projecting every position costs as much as 2.5 s of speech, so it is put off until it is needed.
void Encoder::reach(int frames) {
  if (frames <= reach_) return;
  const int width = weights_.config.width;
  kernels::Program p(weights_.activation);
  const auto project = [&](int first, int count) {
    const std::vector<float> values = sinusoids(first, count, width);
    const Tensor x = device_.upload(DType::f32, {count, width}, std::as_bytes(std::span(values)));
    for (size_t i = 0; i < positions_.size(); ++i)
      p.linear(x, weights_.blocks[i].position, {.out = positions_[i].slice(0, first, count)});
  };
  if (reach_ == 0) {
    project(middle + 1 - frames, (2 * frames) - 1);
  } else {
    project(middle + 1 - frames, frames - reach_);
    project(middle + reach_, frames - reach_);
  }
  runtime::run_stage(queue_, device_.compile(p), profile_, "positions");
  reach_ = frames;
}

kernels::Program Encoder::record(int rows, const Tap& tap) const {
  kernels::Program p(weights_.activation);
  Bounds bounds;
  int64_t used = 0;
  for (size_t level = 0; level < bounds.size(); ++level) {
    const int64_t count = rows * subsampling >> level;
    bounds[level] = indices_.slice(0, used, 2 * count).reshaped({count, 2});
    used += 2 * count;
  }
  const int64_t hops = lead_hops + (rows * subsampling);
  const Tensor mel = p.log_spectrum(samples_.slice(0, 0, hops * hop_samples), weights_.spectrum)
                         .reshaped({hops, weights_.config.mel_bins})
                         .slice(0, lead_hops, hops - lead_hops);
  const Tensor features = p.standardise(mel, bounds[0], deviation_epsilon);
  const Tensor states = encode(p, weights_, features, bounds, positions_);
  if (tap) tap(p, features, states);
  const Linear& projection = weights_.project_audio;
  p.scatter(p.linear(states, projection.weights, {.bias = projection.bias, .type = frames_.type}),
            indices_.slice(0, used, rows), frames_);
  return p;
}

const kernels::Executable& Encoder::program(int rows) {
  if (!programs_.contains(rows)) {
    kernels::Executable fresh = device_.compile(record(rows), {.arena = &arena_});
    if (is_cpu(device_)) programs_.clear();
    programs_[rows] = std::move(fresh);
  }
  return programs_[rows];
}

Encoder::Pass Encoder::send(std::span<Clip> clips, int rows) {
  std::vector<int32_t> indices(static_cast<size_t>(rows) * indices_per_row);
  const std::span places = std::span(indices).last(rows);
  std::ranges::fill(places, -1);
  int64_t written = 0;
  const auto write = [&](std::span<const float> samples) {
    if (samples.empty()) return;
    sending_queue_.write(arrivals_.slice(0, written, std::ssize(samples)), std::as_bytes(samples));
    written += std::ssize(samples);
  };
  const auto pad_to_row = [&](int row) {
    write(std::vector<float>((lead_hops * hop_samples) + (row * frame_samples) - written));
  };
  int row = 0, longest = 0;
  for (Clip& clip : clips) {
    const auto [samples, slot] = std::move(clip);
    pad_to_row(row);
    write(samples);
    int32_t* bounds = indices.data();
    auto length = static_cast<int>(samples.size() / hop_samples);
    for (int rate = subsampling; rate >= 1; rate /= 2, length = (length + 1) / 2) {
      for (int i = row * rate; i < (row * rate) + length; ++i) {
        bounds[2 * i] = row * rate;
        bounds[(2 * i) + 1] = (row * rate) + length;
      }
      bounds += 2 * rows * rate;
    }
    for (int i = 0; i < frames_of(samples.size()); ++i) places[row + i] = (slot * most_frames) + i;
    longest = std::max(longest, frames_of(samples.size()));
    row += rows_of(samples.size());
  }
  pad_to_row(rows);
  sending_queue_.finish();
  return {rows, longest, std::move(indices)};
}

void Encoder::accept(const Pass& pass) {
  reach(pass.longest);
  queue_.write(indices_, std::as_bytes(std::span(pass.indices)));
  queue_.run(move_arrivals_);
  queue_.finish();
}

int Encoder::rows_for(int rows) const {
  constexpr int fewest_rows = 64, steps = 8;
  return bucket_for(device_, is_cpu(device_) ? rows : std::max(rows, fewest_rows), steps,
                    pass_rows_);
}

void Encoder::run(std::vector<Clip> clips) {
  std::span left = clips;
  const auto send_next = [&] {
    size_t count = 0;
    int rows = 0;
    while (count < left.size() && rows + rows_of(left[count].samples.size()) <= pass_rows_)
      rows += rows_of(left[count++].samples.size());
    return send(std::exchange(left, left.subspan(count)).first(count), rows_for(rows));
  };
  for (auto next = std::async(std::launch::deferred, send_next); next.valid();) {
    const Pass pass = next.get();
    accept(pass);
    if (!left.empty()) next = std::async(std::launch::async, send_next);
    runtime::run_stage(queue_, program(pass.rows), profile_, "encode");
  }
  queue_.finish();
}

}  // namespace harken::parakeet
