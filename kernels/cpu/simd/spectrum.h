// A two-level Cooley-Tukey transform with a frame in each lane, so it needs no shuffles and takes
// any length. With length = radix * span and W its root of unity:
//   Y[b][j] = sum over a of x[a * span + b] W^(a j span),   X[k] = sum over b of Y[b][k % radix]
//   W^(b k)
#pragma once

#include <hwy/contrib/math/math-inl.h>

#include "cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace harken::kernels::cpu::HARKEN_TIER {

// The input is real, so Y[b][radix - j] is the conjugate of Y[b][j].
inline void transform_columns(const SpectrumBlock& job, float* partial) {
  const int span = job.length / job.radix;
  for (int b = 0; b < span; ++b) {
    for (int j = 0; 2 * j <= job.radix; ++j) {
      Floats real = hn::Zero(floats);
      Floats imaginary = real;
      for (int i = b, turn = 0; i < job.length; i += span) {
        const Floats x = load(job.frames + i * lanes);
        real = hn::MulAdd(x, splat(job.turns[2 * turn]), real);
        imaginary = hn::MulAdd(x, splat(job.turns[2 * turn + 1]), imaginary);
        turn += j * span;
        turn -= turn >= job.length ? job.length : 0;
      }
      float* mirror = partial + 2 * (((job.radix - j) % job.radix) * span + b) * lanes;
      store(real, mirror);
      store(hn::Neg(imaginary), mirror + lanes);
      store(real, partial + 2 * (j * span + b) * lanes);
      store(imaginary, partial + (2 * (j * span + b) + 1) * lanes);
    }
  }
}

inline Floats power_at(const SpectrumBlock& job, const float* partial, int k) {
  const int span = job.length / job.radix;
  const float* y = partial + 2 * (k % job.radix) * span * lanes;
  Floats real = hn::Zero(floats);
  Floats imaginary = real;
  for (int b = 0, turn = 0; b < span; ++b, y += 2 * lanes) {
    const Floats cosine = splat(job.turns[2 * turn]);
    const Floats sine = splat(job.turns[2 * turn + 1]);
    real = hn::Add(real, hn::NegMulAdd(load(y + lanes), sine, hn::Mul(load(y), cosine)));
    imaginary = hn::Add(imaginary, hn::MulAdd(load(y + lanes), cosine, hn::Mul(load(y), sine)));
    turn += k;
    turn -= turn >= job.length ? job.length : 0;
  }
  return hn::MulAdd(real, real, hn::Mul(imaginary, imaginary));
}

inline void log_spectrum(const SpectrumBlock& job) {
  const int frequencies = job.length / 2 + 1;
  float* powers = job.work + 2 * job.length * lanes;
  transform_columns(job, job.work);
  for (int k = 0; k < frequencies; ++k) store(power_at(job, job.work, k), powers + k * lanes);
  for (int bin = 0; bin < job.bins; ++bin) {
    Floats sum = splat(job.guard);
    for (int k = job.extents[2 * bin]; k < job.extents[2 * bin + 1]; ++k) {
      sum = hn::MulAdd(load(powers + k * lanes), splat(job.filters[bin * frequencies + k]), sum);
    }
    store(hn::Log10(floats, hn::Max(sum, splat(job.floor))), job.out + bin * lanes);
  }
}

}  // namespace harken::kernels::cpu::HARKEN_TIER
HWY_AFTER_NAMESPACE();
