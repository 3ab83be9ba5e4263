#include "models/whisper/decode/alignment.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>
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
// Tuned on samples of TIMIT and AMI, with base, small and turbo.
constexpr size_t reach = 8;  // Frames beyond a row's own in which its attention counts.
constexpr float share_before =
    0.4F;  // Of that attention, which lies before the moment that is taken.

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

void softmax(const uint16_t* scores, float factor, std::span<float> out) {
  for (size_t i = 0; i < out.size(); ++i) out[i] = kernels::from_half(scores[i]);
  const float peak = fold(out, out[0], [](float a, float b) { return b > a ? b : a; });
  // The bound keeps the result clear of denormals, and stands in for anything that is not a number.
  for (float& value : out) {
    const float below = (value - peak) * factor;
    value = below > -30 ? below : -30;
  }
  for (float& value : out) value = rough_exp(value);
  const float scale = 1 / fold(out, 0, [](float a, float b) { return a + b; });
  for (float& value : out) value *= scale;
}

// Dynamic time warping: deals the frames out to the rows, in order, so that each gets as much of
// its own attention as it can. Gives each row's first frame, and then the number of frames.
std::vector<size_t> deal_frames(Matrix& attention) {
  Matrix best(attention.rows, attention.columns + 1);  // For the rows and frames so far.
  std::partial_sum(attention[0].begin(), attention[0].end(), best[0].begin() + 1);
  for (size_t row = 1; row < attention.rows; ++row) {
    const auto own = attention[row], above = best[row - 1], here = best[row];
    float total = 0;
    for (size_t i = 0; i < own.size(); ++i)
      here[i + 1] = total = std::max(total + own[i], above[i + 1]);
  }
  std::vector<size_t> firsts(attention.rows + 1);
  size_t frame = firsts.back() = attention.columns;
  for (size_t row = attention.rows - 1; row > 0; --row) {
    while (frame > 0 && best[row][frame] > best[row - 1][frame]) --frame;
    firsts[row] = frame;
  }
  return firsts;
}

// In frames from the middle of the first.
double quantile_of(std::span<const float> weights, float share) {
  float left = share * std::accumulate(weights.begin(), weights.end(), 0.0F);
  size_t frame = 0;
  while (frame + 1 < weights.size() && left > weights[frame]) left -= weights[frame++];
  return static_cast<double>(frame) + std::min(left / weights[frame], 1.0F) - 0.5;
}

std::vector<double> align(const AttentionScores& scores, double seconds) {
  const auto frames =
      std::clamp<size_t>(std::lround(seconds / timestamp_seconds), 1, stored_frames);
  Matrix attention(scores.rows, frames);
  for (size_t row = 0; row < attention.rows; ++row) {
    softmax(&scores.values[row * stored_frames], score_scale / static_cast<float>(scores.heads),
            attention[row]);
  }
  const std::vector<size_t> firsts = deal_frames(attention);
  std::vector<double> starts;
  for (size_t row = 0; row < attention.rows; ++row) {
    const size_t first = firsts[row] - std::min(firsts[row], reach);
    const size_t end = std::min(firsts[row + 1] + reach + 1, frames);
    const double frame = static_cast<double>(first) +
                         quantile_of(attention[row].subspan(first, end - first), share_before);
    starts.push_back(std::max(frame * timestamp_seconds, row > 0 ? starts.back() : 0));
  }
  return starts;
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
