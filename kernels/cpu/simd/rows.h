// Passes over one dense row.
#pragma once

#include "cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace harken::kernels::cpu::HARKEN_TIER {

template <class From, class To>
void convert_row(const From* from, To* to, int64_t count) {
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) store(load(from + i), to + i);
  if (i < count) store_some(load_some(from + i, count - i), to + i, count - i);
}

inline void activate_row(Activation activation, float* values, int64_t count) {
  for (int64_t i = 0; i < count; i += lanes) {
    store_some(activated(activation, load_some(values + i, count - i)), values + i, count - i);
  }
}

inline void convolve_row(const Taps& given) {
  const Taps job = given;  // A copy, which the stores cannot alias.
  for (int64_t i = 0; i < job.count; i += lanes) {
    const int64_t left = job.count - i;
    Floats sum = load_some(job.bias + i, left);
    for (int tap = 0; tap < job.taps; ++tap) {
      const Floats value =
          job.repeated ? splat(*job.values[tap]) : load_some(job.values[tap] + i, left);
      sum = hn::MulAdd(value, load_some(job.weights[tap] + i, left), sum);
    }
    store_some(activated(job.activation, sum), job.out + i, left);
  }
}

inline void normalise_row(float* row, int64_t count, const float* gain, const float* bias,
                          float epsilon) {
  Floats sum = hn::Zero(floats);
  for (int64_t i = 0; i < count; i += lanes) sum = hn::Add(sum, load_some(row + i, count - i));
  const float mean = sum_of(sum) / static_cast<float>(count);
  Floats squares = hn::Zero(floats);
  for (int64_t i = 0; i < count; i += lanes) {
    const Floats centred = hn::Sub(load_some(row + i, count - i, mean), splat(mean));
    squares = hn::MulAdd(centred, centred, squares);
  }
  const Floats scale = splat(1 / std::sqrt(sum_of(squares) / static_cast<float>(count) + epsilon));
  for (int64_t i = 0; i < count; i += lanes) {
    const int64_t left = count - i;
    const Floats unit = hn::Mul(hn::Sub(load_some(row + i, left), splat(mean)), scale);
    store_some(hn::MulAdd(unit, load_some(gain + i, left), load_some(bias + i, left)), row + i,
               left);
  }
}

inline float largest_in_row(const float* values, int64_t count) {
  Floats largest = splat(-infinity);
  auto sound = hn::Lt(largest, splat(infinity));
  for (int64_t i = 0; i < count; i += lanes) {
    const Floats next = load_some(values + i, count - i, -infinity);
    largest = hn::Max(largest, next);
    sound = hn::And(sound, hn::Lt(next, splat(infinity)));
  }
  return hn::AllTrue(floats, sound) ? max_of(largest) : std::numeric_limits<float>::quiet_NaN();
}

// The sum of e^(value - shift), in two levels so that a long row loses no digits.
inline float sum_exp_of_row(const float* values, int64_t count, float shift) {
  constexpr int64_t piece = 32 * lanes;
  double total = 0;
  for (int64_t begin = 0; begin < count; begin += piece) {
    Floats sum = hn::Zero(floats);
    for (int64_t i = begin; i < std::min(count, begin + piece); i += lanes) {
      const Floats next = load_some(values + i, count - i, -infinity);
      sum = hn::Add(sum, exponential(hn::Sub(next, splat(shift))));
    }
    total += sum_of(sum);
  }
  return static_cast<float>(total);
}

inline float exponentiate_row(float* values, int64_t count, float shift) {
  Floats sum = hn::Zero(floats);
  for (int64_t i = 0; i < count; i += lanes) {
    const Floats next =
        exponential(hn::Sub(load_some(values + i, count - i, -infinity), splat(shift)));
    store_some(next, values + i, count - i);
    sum = hn::Add(sum, next);
  }
  return sum_of(sum);
}

// The index of the first value above `threshold`, or `count`.
inline int64_t find_above_in_row(const float* values, int64_t count, float threshold) {
  int64_t i = 0;
  while (i + lanes <= count && hn::AllFalse(floats, hn::Gt(load(values + i), splat(threshold)))) {
    i += lanes;
  }
  while (i < count && !(values[i] > threshold)) ++i;
  return i;
}

}  // namespace harken::kernels::cpu::HARKEN_TIER
HWY_AFTER_NAMESPACE();
