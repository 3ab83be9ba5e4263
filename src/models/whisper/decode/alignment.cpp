#include "models/whisper/decode/alignment.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>

#include "harken/kernels/half.h"
#include "models/whisper/files/tokenizer.h"

// The loops are plain. Highway compiles them once for each instruction set, and picks one.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/whisper/decode/alignment.cpp"
#include <hwy/foreach_target.h>
// This comes after foreach_target.h, which includes the present file again.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace harken::whisper::HWY_NAMESPACE {
namespace {

constexpr size_t stored_frames = 1500;
constexpr float score_scale = 0.125F;  // One over the root of a head's width.
constexpr size_t median_reach = 3;

struct Matrix {
  Matrix(size_t row_count, size_t column_count)
      : rows(row_count), columns(column_count), values(rows * columns) {}
  std::span<float> operator[](size_t row) { return {values.data() + row * columns, columns}; }

  size_t rows;
  size_t columns;
  std::vector<float> values;
};

// e^x for x <= 0, to four digits, in a form that the compiler turns into vectors.
float rough_exp(float x) {
  const float power = x * std::numbers::log2e_v<float>;
  const auto whole = static_cast<int32_t>(power);
  const float part = power - static_cast<float>(whole);
  const float fraction = 1 + part * (0.6917F + part * (0.2313F + part * 0.0396F));
  return fraction * std::bit_cast<float>((whole + 127) << 23);
}

// Separate partial results let the compiler use vectors.
template <class Join>
float fold(std::span<const float> values, float start, Join join) {
  std::array<float, 32> parts;
  parts.fill(start);
  size_t i = 0;
  for (; i + parts.size() <= values.size(); i += parts.size()) {
    for (size_t lane = 0; lane < parts.size(); ++lane)
      parts[lane] = join(parts[lane], values[i + lane]);
  }
  for (; i < values.size(); ++i) start = join(start, values[i]);
  for (const float part : parts) start = join(start, part);
  return start;
}

void softmax(const uint16_t* scores, std::span<float> out) {
  for (size_t i = 0; i < out.size(); ++i) out[i] = kernels::from_half(scores[i]);
  const float peak = fold(out, out[0], [](float a, float b) { return b > a ? b : a; });
  // The bound keeps squares clear of denormals, and stands in for anything that is not a number.
  for (float& value : out) {
    const float below = (value - peak) * score_scale;
    value = below > -30 ? below : -30;
  }
  for (float& value : out) value = rough_exp(value);
  const float scale = 1 / fold(out, 0, [](float a, float b) { return a + b; });
  for (float& value : out) value *= scale;
}

// Gives each frame a mean of zero and a deviation of one, over the rows.
void standardise(Matrix& weights) {
  std::vector<float> mean(weights.columns);
  std::vector<float> scale(weights.columns);
  const auto count = static_cast<float>(weights.rows);
  for (size_t row = 0; row < weights.rows; ++row) {
    const auto values = weights[row];
    for (size_t i = 0; i < values.size(); ++i) mean[i] += values[i];
  }
  for (float& value : mean) value /= count;
  for (size_t row = 0; row < weights.rows; ++row) {
    const auto values = weights[row];
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] -= mean[i];
      scale[i] += values[i] * values[i];
    }
  }
  for (float& value : scale) value = 1 / std::sqrt(value / count + 1e-30F);
  for (size_t row = 0; row < weights.rows; ++row) {
    const auto values = weights[row];
    for (size_t i = 0; i < values.size(); ++i) values[i] *= scale[i];
  }
}

float median_of_seven(const float* v) {
  float a = v[0], b = v[1], c = v[2], d = v[3], e = v[4], f = v[5], g = v[6];
  const auto order = [](float& low, float& high) {
    const float least = low < high ? low : high;
    high = high > low ? high : low;
    low = least;
  };
  order(a, f), order(a, d), order(b, g), order(c, e), order(a, b), order(d, f), order(c, g);
  order(c, d), order(d, g), order(e, f), order(b, e), order(b, d), order(d, e);
  return d;
}

void add_smoothed(std::span<const float> row, std::vector<float>& padded, std::span<float> sum) {
  padded.assign(median_reach, row.front());
  padded.insert(padded.end(), row.begin(), row.end());
  padded.insert(padded.end(), median_reach, row.back());
  const float* values = padded.data();
  for (size_t i = 0; i < row.size(); ++i) sum[i] += median_of_seven(values + i);
}

// Dynamic time warping. Turns `gain` into the best total up to each cell, then walks back.
std::vector<double> best_path(Matrix& gain) {
  for (size_t i = 1; i < gain.columns; ++i) gain[0][i] += gain[0][i - 1];
  for (size_t row = 1; row < gain.rows; ++row) {
    const auto above = gain[row - 1];
    const auto here = gain[row];
    here[0] += above[0];
    for (size_t i = 1; i < here.size(); ++i) {
      here[i] += std::max(std::max(above[i - 1], above[i]), here[i - 1]);
    }
  }
  std::vector<double> starts(gain.rows);
  size_t frame = gain.columns - 1;
  for (size_t row = gain.rows - 1; row > 0; --row) {
    const auto above = gain[row - 1];
    while (frame > 0 && gain[row][frame - 1] >= std::max(above[frame - 1], above[frame])) --frame;
    starts[row] = static_cast<double>(frame) * timestamp_seconds;
    if (frame > 0 && above[frame - 1] > above[frame]) --frame;
  }
  return starts;
}

std::vector<double> align(const AttentionScores& scores, double seconds) {
  const size_t rows = scores.rows;
  const auto frames =
      std::clamp<size_t>(std::lround(seconds / timestamp_seconds), 1, stored_frames);
  std::vector<float> padded;
  Matrix weights(rows, frames);
  Matrix sum(rows, frames);
  for (int head = 0; head < scores.heads; ++head) {
    for (size_t row = 0; row < rows; ++row) {
      softmax(&scores.values[(head * rows + row) * stored_frames], weights[row]);
    }
    standardise(weights);
    for (size_t row = 0; row < rows; ++row) add_smoothed(weights[row], padded, sum[row]);
  }
  return best_path(sum);
}

}  // namespace
}  // namespace harken::whisper::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harken::whisper {

HWY_EXPORT(align);

std::vector<double> align_rows(const AttentionScores& scores, double seconds) {
  return HWY_DYNAMIC_DISPATCH(align)(scores, seconds);
}

}  // namespace harken::whisper
#endif
