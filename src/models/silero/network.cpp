// All but the LSTM's recurrence is the same work for every frame, so a vector's lanes are frames:
// a Row holds one value for each frame of a batch, and weights are broadcast.
#include "models/silero/network.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "models/silero/weights.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/silero/network.cpp"
#include <hwy/foreach_target.h>
// The rest comes after foreach_target.h, which includes this file once for each instruction set.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace harken::silero::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
// Highway 0.16 does not itself lower the cap to what the target has.
using Tag = hn::CappedTag<float, HWY_MIN(16, HWY_LANES(float))>;
using Vector = hn::Vec<Tag>;
constexpr Tag tag;

constexpr size_t batch = 32;
constexpr size_t fft_size = SileroWeights::fft_size;
constexpr size_t bins = fft_size / 2 + 1;
constexpr size_t width = SileroVad::width;
constexpr size_t context = SileroVad::context_samples;
constexpr size_t heard = context + frame_samples;

struct alignas(64) Row {
  float lanes[batch];
};

struct Scratch {
  float samples[context + batch * frame_samples];
  Row real[fft_size];
  Row imaginary[fft_size];
  Row first[4 * bins];
  Row second[std::max(heard, 4 * width)];
};

constexpr size_t reverse_bits(size_t value) {
  size_t reversed = 0;
  for (size_t bit = 1; bit < fft_size; bit *= 2, value /= 2) reversed = reversed * 2 + value % 2;
  return reversed;
}

// A cache line at a time, since frames lie a multiple of the cache's stride apart.
void transpose(const float* samples, Row* rows) {
  constexpr size_t line = 16;
  for (size_t first = 0; first < heard; first += line) {
    for (size_t frame = 0; frame < batch; ++frame) {
      const float* from = samples + frame * frame_samples;
      for (size_t i = first; i < first + line; ++i) rows[i].lanes[frame] = from[i];
    }
  }
}

void transpose_back(const Row* rows, size_t frames, float* gates) {
  constexpr size_t line = 16;
  for (size_t first = 0; first < 4 * width; first += line) {
    for (size_t frame = 0; frame < frames; ++frame) {
      float* to = gates + frame * 4 * width;
      for (size_t i = first; i < first + line; ++i) to[i] = rows[i].lanes[frame];
    }
  }
}

// Tapers the samples from `offset` of each frame, reflected at its end, into bit-reversed order.
void load_column(const SileroWeights& weights, const Row* samples, size_t offset, Row* rows) {
  for (size_t i = 0; i < fft_size; ++i) {
    const float* from = samples[offset + i < heard ? offset + i : 2 * heard - 2 - offset - i].lanes;
    float* to = rows[reverse_bits(i)].lanes;
    for (size_t lane = 0; lane < batch; lane += Lanes(tag)) {
      Store(Mul(Set(tag, weights.taper[i]), Load(tag, from + lane)), tag, to + lane);
    }
  }
}

void fft(const SileroWeights& weights, Row* real, Row* imaginary) {
  for (size_t half = 1; half < fft_size; half *= 2) {
    for (size_t k = 0; k < half; ++k) {
      const Vector cosine = Set(tag, weights.cosines[k * fft_size / (2 * half)]);
      const Vector sine = Set(tag, weights.sines[k * fft_size / (2 * half)]);
      for (size_t a = k, b = k + half; a < fft_size; a += 2 * half, b += 2 * half) {
        for (size_t lane = 0; lane < batch; lane += Lanes(tag)) {
          const Vector b_re = Load(tag, real[b].lanes + lane);
          const Vector b_im = Load(tag, imaginary[b].lanes + lane);
          const Vector turned_re = NegMulAdd(b_im, sine, Mul(b_re, cosine));
          const Vector turned_im = MulAdd(b_re, sine, Mul(b_im, cosine));
          const Vector a_re = Load(tag, real[a].lanes + lane);
          const Vector a_im = Load(tag, imaginary[a].lanes + lane);
          Store(Add(a_re, turned_re), tag, real[a].lanes + lane);
          Store(Add(a_im, turned_im), tag, imaginary[a].lanes + lane);
          Store(Sub(a_re, turned_re), tag, real[b].lanes + lane);
          Store(Sub(a_im, turned_im), tag, imaginary[b].lanes + lane);
        }
      }
    }
  }
}

HWY_INLINE Vector half_length(Vector x, Vector y) {
  return Mul(Set(tag, 0.5F), Sqrt(MulAdd(x, x, Mul(y, y))));
}

// Magnitudes [column, bin]. Two real columns share one complex transform.
void spectra(const SileroWeights& weights, Scratch& scratch, Row* out) {
  transpose(scratch.samples, scratch.second);
  for (size_t column = 0; column < 4; column += 2) {
    load_column(weights, scratch.second, column * fft_size / 2, scratch.real);
    load_column(weights, scratch.second, (column + 1) * fft_size / 2, scratch.imaginary);
    fft(weights, scratch.real, scratch.imaginary);
    for (size_t bin = 0; bin < bins; ++bin) {
      const size_t mirror = (fft_size - bin) % fft_size;
      for (size_t lane = 0; lane < batch; lane += Lanes(tag)) {
        const Vector re = Load(tag, scratch.real[bin].lanes + lane);
        const Vector im = Load(tag, scratch.imaginary[bin].lanes + lane);
        const Vector mirror_re = Load(tag, scratch.real[mirror].lanes + lane);
        const Vector mirror_im = Load(tag, scratch.imaginary[mirror].lanes + lane);
        Store(half_length(Add(re, mirror_re), Sub(im, mirror_im)), tag,
              out[column * bins + bin].lanes + lane);
        Store(half_length(Sub(re, mirror_re), Add(im, mirror_im)), tag,
              out[(column + 1) * bins + bin].lanes + lane);
      }
    }
  }
}

// out = max(floor, bias + weights * in), over `count` of each output's weights from `first`.
// A tile is four outputs by two vectors.
void multiply(const SileroLayer& layer, size_t first, size_t count, const Row* in, float floor,
              Row* out) {
  const size_t stride = layer.taps * layer.inputs;
  const size_t lanes = Lanes(tag);
  for (size_t lane = 0; lane < batch; lane += 2 * lanes) {
    for (size_t output = 0; output < layer.outputs; output += 4) {
      const float* weights = layer.weights.data() + output * stride + first;
      const float* bias = layer.bias.data() + output;
      Vector a0 = Set(tag, bias[0]), b0 = Set(tag, bias[1]);
      Vector c0 = Set(tag, bias[2]), d0 = Set(tag, bias[3]);
      Vector a1 = a0, b1 = b0, c1 = c0, d1 = d0;
      for (size_t k = 0; k < count; ++k) {
        const Vector x0 = Load(tag, in[k].lanes + lane);
        const Vector x1 = Load(tag, in[k].lanes + lane + lanes);
        const Vector a = Set(tag, weights[k]), b = Set(tag, weights[stride + k]);
        a0 = MulAdd(a, x0, a0), a1 = MulAdd(a, x1, a1);
        b0 = MulAdd(b, x0, b0), b1 = MulAdd(b, x1, b1);
        const Vector c = Set(tag, weights[2 * stride + k]), d = Set(tag, weights[3 * stride + k]);
        c0 = MulAdd(c, x0, c0), c1 = MulAdd(c, x1, c1);
        d0 = MulAdd(d, x0, d0), d1 = MulAdd(d, x1, d1);
      }
      const Vector least = Set(tag, floor);
      Store(Max(a0, least), tag, out[output].lanes + lane);
      Store(Max(a1, least), tag, out[output].lanes + lane + lanes);
      Store(Max(b0, least), tag, out[output + 1].lanes + lane);
      Store(Max(b1, least), tag, out[output + 1].lanes + lane + lanes);
      Store(Max(c0, least), tag, out[output + 2].lanes + lane);
      Store(Max(c1, least), tag, out[output + 2].lanes + lane + lanes);
      Store(Max(d0, least), tag, out[output + 3].lanes + lane);
      Store(Max(d1, least), tag, out[output + 3].lanes + lane + lanes);
    }
  }
}

// Three taps and a ReLU over [position, channel]. Taps that fall on padding are left out.
void convolve(const SileroLayer& layer, const Row* in, size_t positions, size_t step, Row* out) {
  for (size_t centre = 0; centre < positions; centre += step, out += layer.outputs) {
    const size_t begin = centre == 0 ? 0 : centre - 1;
    const size_t end = std::min(centre + 2, positions);
    multiply(layer, (begin + 1 - centre) * layer.inputs, (end - begin) * layer.inputs,
             in + begin * layer.inputs, 0, out);
  }
}

HWY_INLINE Vector sigmoid(Vector x) {
  const Vector one = Set(tag, 1.0F);
  const Vector bound = Set(tag, 30.0F);
  return Div(one, Add(one, hn::Exp(tag, Max(Min(Neg(x), bound), Neg(bound)))));
}

HWY_INLINE Vector tanh(Vector x) {
  return MulAdd(Set(tag, 2.0F), sigmoid(Add(x, x)), Set(tag, -1.0F));
}

// gates = inputs + recurrent weights * hidden, for eight vectors of gates.
HWY_INLINE void add_recurrent(const SileroWeights& weights, const float* hidden, size_t first,
                              const float* inputs, float* gates) {
  const size_t lanes = Lanes(tag);
  const auto input = [&](size_t i) { return inputs + first + i * lanes; };
  Vector a = LoadU(tag, input(0)), b = LoadU(tag, input(1)), c = LoadU(tag, input(2));
  Vector d = LoadU(tag, input(3)), e = LoadU(tag, input(4)), f = LoadU(tag, input(5));
  Vector g = LoadU(tag, input(6)), h = LoadU(tag, input(7));
  for (size_t k = 0; k < width; ++k) {
    const float* row = weights.recurrent[first / width * width + k].gates + first % width;
    const Vector x = Set(tag, hidden[k]);
    a = MulAdd(x, Load(tag, row), a), b = MulAdd(x, Load(tag, row + lanes), b);
    c = MulAdd(x, Load(tag, row + 2 * lanes), c), d = MulAdd(x, Load(tag, row + 3 * lanes), d);
    e = MulAdd(x, Load(tag, row + 4 * lanes), e), f = MulAdd(x, Load(tag, row + 5 * lanes), f);
    g = MulAdd(x, Load(tag, row + 6 * lanes), g), h = MulAdd(x, Load(tag, row + 7 * lanes), h);
  }
  float* to = gates + first;
  Store(a, tag, to), Store(b, tag, to + lanes), Store(c, tag, to + 2 * lanes);
  Store(d, tag, to + 3 * lanes), Store(e, tag, to + 4 * lanes), Store(f, tag, to + 5 * lanes);
  Store(g, tag, to + 6 * lanes), Store(h, tag, to + 7 * lanes);
}

float recur(const SileroWeights& weights, const float* inputs, SileroVad::State& state) {
  alignas(64) float gates[4 * width];
  for (size_t first = 0; first < 4 * width; first += 8 * Lanes(tag))
    add_recurrent(weights, state.hidden.data(), first, inputs, gates);
  Vector logit = Zero(tag);
  for (size_t i = 0; i < width; i += Lanes(tag)) {
    const Vector fresh = Mul(sigmoid(Load(tag, gates + i)), tanh(Load(tag, gates + 2 * width + i)));
    const Vector cell =
        MulAdd(sigmoid(Load(tag, gates + width + i)), LoadU(tag, state.cell.data() + i), fresh);
    const Vector hidden = Mul(sigmoid(Load(tag, gates + 3 * width + i)), tanh(cell));
    StoreU(cell, tag, state.cell.data() + i);
    StoreU(hidden, tag, state.hidden.data() + i);
    logit = MulAdd(Max(hidden, Zero(tag)), LoadU(tag, weights.output.weights.data() + i), logit);
  }
  return 1 / (1 + std::exp(-GetLane(SumOfLanes(tag, logit)) - weights.output.bias[0]));
}

void recur_all(std::span<const float> gates, SileroVad::State& state, std::vector<float>& out) {
  for (size_t i = 0; i < gates.size(); i += 4 * width)
    out.push_back(recur(silero_weights(), &gates[i], state));
}

void find_gates(std::span<const float> framed, std::span<float> out) {
  const SileroWeights& weights = silero_weights();
  const std::unique_ptr<Scratch> scratch(new Scratch);
  for (size_t first = 0; first < out.size() / (4 * width); first += batch) {
    const size_t frames = std::min(batch, out.size() / (4 * width) - first);
    const auto part = framed.subspan(first * frame_samples, context + frames * frame_samples);
    std::fill(std::copy(part.begin(), part.end(), scratch->samples), std::end(scratch->samples),
              0.0F);

    spectra(weights, *scratch, scratch->first);
    convolve(weights.convolutions[0], scratch->first, 4, 1, scratch->second);
    convolve(weights.convolutions[1], scratch->second, 4, 2, scratch->first);
    convolve(weights.convolutions[2], scratch->first, 2, 2, scratch->second);
    convolve(weights.convolutions[3], scratch->second, 1, 1, scratch->first);
    multiply(weights.gates, 0, width, scratch->first, -INFINITY, scratch->second);
    transpose_back(scratch->second, frames, &out[first * 4 * width]);
  }
}

}  // namespace
}  // namespace harken::silero::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harken::silero {

HWY_EXPORT(find_gates);
HWY_EXPORT(recur_all);

std::vector<float> SileroVad::frame(std::span<const float> samples) {
  const size_t frames = (samples.size() + frame_samples - 1) / frame_samples;
  std::vector<float> framed;
  framed.reserve(context_samples + frames * frame_samples);
  framed.assign(context_.begin(), context_.end());
  framed.insert(framed.end(), samples.begin(), samples.end());
  framed.resize(context_samples + frames * frame_samples);
  std::copy(framed.end() - context_samples, framed.end(), context_.begin());
  return framed;
}

std::vector<float> SileroVad::gates(std::span<const float> framed) {
  std::vector<float> all(framed.size() / frame_samples * 4 * width);
  HWY_DYNAMIC_DISPATCH(find_gates)(framed, all);
  return all;
}

std::vector<float> SileroVad::recur(std::span<const float> gates) {
  std::vector<float> probabilities;
  HWY_DYNAMIC_DISPATCH(recur_all)(gates, state_, probabilities);
  return probabilities;
}

}  // namespace harken::silero
#endif
