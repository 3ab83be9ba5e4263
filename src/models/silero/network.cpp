// All but the LSTM's recurrence is the same work for every frame, so a vector's lanes are frames:
// a Row holds one value for each frame of a batch, and weights are broadcast.
#include "models/silero/network.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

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

constexpr size_t batch = SileroVad::batch;
constexpr size_t fft_size = SileroWeights::fft_size;
constexpr size_t bins = fft_size / 2 + 1;
constexpr size_t width = SileroVad::width;
constexpr size_t context = SileroVad::context_samples;
constexpr size_t heard = context + frame_samples;

struct alignas(64) Row {
  float lanes[batch];
};

// One value for a vector's frames. A transform of these stays in the nearest cache.
struct Complex {
  alignas(sizeof(float) * MaxLanes(tag)) float real[MaxLanes(tag)];
  float imaginary[MaxLanes(tag)];
};

struct Scratch {
  Complex points[fft_size];
  Row first[6 * bins];
  Row second[std::max(heard, 6 * width)];
};

constexpr size_t reverse_digits(size_t value) {
  size_t reversed = 0;
  for (size_t digit = 1; digit < fft_size; digit *= 4, value /= 4)
    reversed = reversed * 4 + value % 4;
  return reversed;
}

// Four values of four frames.
HWY_INLINE void transpose_square(const float* from, Row* rows, size_t frame) {
#if HWY_TARGET == HWY_SCALAR
  for (size_t i = 0; i < 16; ++i)
    rows[i / 4].lanes[frame + i % 4] = from[i % 4 * frame_samples + i / 4];
#else
  const hn::Full128<float> four;
  const auto a = LoadU(four, from), b = LoadU(four, from + frame_samples);
  const auto c = LoadU(four, from + 2 * frame_samples), d = LoadU(four, from + 3 * frame_samples);
  const auto low_ac = InterleaveLower(four, a, c), high_ac = InterleaveUpper(four, a, c);
  const auto low_bd = InterleaveLower(four, b, d), high_bd = InterleaveUpper(four, b, d);
  Store(InterleaveLower(four, low_ac, low_bd), four, rows[0].lanes + frame);
  Store(InterleaveUpper(four, low_ac, low_bd), four, rows[1].lanes + frame);
  Store(InterleaveLower(four, high_ac, high_bd), four, rows[2].lanes + frame);
  Store(InterleaveUpper(four, high_ac, high_bd), four, rows[3].lanes + frame);
#endif
}

// A cache line at a time, since frames lie a multiple of the cache's stride apart.
void transpose(const float* samples, Row* rows) {
  constexpr size_t line = 16;
  for (size_t first = 0; first < heard; first += line) {
    for (size_t frame = 0; frame < batch; frame += 4) {
      for (size_t i = first; i < first + line; i += 4)
        transpose_square(samples + frame * frame_samples + i, rows + i, frame);
    }
  }
}

// Tapers the samples from `offset` of each frame, and those half a transform later as the imaginary
// part, into the order that `fft` takes. A frame is reflected at its end.
void load_columns(const SileroWeights& weights, const Row* samples, size_t lane, size_t offset,
                  Complex* points) {
  for (size_t i = 0; i < fft_size; ++i) {
    const size_t later = offset + fft_size / 2 + i;
    const Row& reflected = samples[later < heard ? later : 2 * heard - 2 - later];
    const Vector taper = Set(tag, weights.taper[i]);
    Complex& to = points[reverse_digits(i)];
    Store(Mul(taper, Load(tag, samples[offset + i].lanes + lane)), tag, to.real);
    Store(Mul(taper, Load(tag, reflected.lanes + lane)), tag, to.imaginary);
  }
}

HWY_INLINE void load_turned(const SileroWeights& weights, const Complex& point, size_t angle,
                            Vector& real, Vector& imaginary) {
  real = Load(tag, point.real), imaginary = Load(tag, point.imaginary);
  if (angle == 0) return;
  const Vector cosine = Set(tag, weights.cosines[angle]), sine = Set(tag, weights.sines[angle]);
  const Vector turned = NegMulAdd(imaginary, sine, Mul(real, cosine));
  imaginary = MulAdd(real, sine, Mul(imaginary, cosine)), real = turned;
}

HWY_INLINE void store(Vector real, Vector imaginary, Complex& point) {
  Store(real, tag, point.real), Store(imaginary, tag, point.imaginary);
}

// In place and of radix four, from digit-reversed order.
void fft(const SileroWeights& weights, Complex* points) {
  for (size_t quarter = 1; quarter < fft_size; quarter *= 4) {
    const size_t step = fft_size / (4 * quarter);
    for (size_t k = 0; k < quarter; ++k) {
      for (size_t first = k; first < fft_size; first += 4 * quarter) {
        Complex* at = points + first;
        Vector a_re, a_im, b_re, b_im, c_re, c_im, d_re, d_im;
        load_turned(weights, at[0], 0, a_re, a_im);
        load_turned(weights, at[quarter], k * step, b_re, b_im);
        load_turned(weights, at[2 * quarter], 2 * k * step, c_re, c_im);
        load_turned(weights, at[3 * quarter], 3 * k * step, d_re, d_im);
        const Vector even_re = Add(a_re, c_re), even_im = Add(a_im, c_im);
        const Vector odd_re = Add(b_re, d_re), odd_im = Add(b_im, d_im);
        a_re = Sub(a_re, c_re), a_im = Sub(a_im, c_im);
        b_re = Sub(b_re, d_re), b_im = Sub(b_im, d_im);
        store(Add(even_re, odd_re), Add(even_im, odd_im), at[0]);
        store(Add(a_re, b_im), Sub(a_im, b_re), at[quarter]);
        store(Sub(even_re, odd_re), Sub(even_im, odd_im), at[2 * quarter]);
        store(Sub(a_re, b_im), Add(a_im, b_re), at[3 * quarter]);
      }
    }
  }
}

HWY_INLINE Vector half_length(Vector x, Vector y) {
  return Mul(Set(tag, 0.5F), Sqrt(MulAdd(x, x, Mul(y, y))));
}

// Magnitudes [column, bin]. Two real columns share one complex transform.
void spectra(const SileroWeights& weights, const Row* samples, Complex* points, Row* out) {
  for (size_t lane = 0; lane < batch; lane += Lanes(tag)) {
    for (size_t column = 0; column < 4; column += 2) {
      load_columns(weights, samples, lane, column * fft_size / 2, points);
      fft(weights, points);
      for (size_t bin = 0; bin < bins; ++bin) {
        const Complex& mirror = points[(fft_size - bin) % fft_size];
        const Vector re = Load(tag, points[bin].real), im = Load(tag, points[bin].imaginary);
        const Vector mirror_re = Load(tag, mirror.real), mirror_im = Load(tag, mirror.imaginary);
        Store(half_length(Add(re, mirror_re), Sub(im, mirror_im)), tag,
              out[column * bins + bin].lanes + lane);
        Store(half_length(Sub(re, mirror_re), Add(im, mirror_im)), tag,
              out[(column + 1) * bins + bin].lanes + lane);
      }
    }
  }
}

// Numbers that lie so far apart along the two sides of a matrix.
struct Scalars {
  const float* first;
  size_t row_step, depth_step;
};

// A tile of a product is so many rows by two vectors, which fills half of the registers.
constexpr size_t tile_rows = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 4 : 8;
constexpr auto tile_parts = std::make_index_sequence<2 * tile_rows>();

// out = max(floor, sums + left * right). The sums are arguments, since some processors' vectors
// cannot be in an array.
template <size_t... i, class... Sums>
HWY_INLINE void tile(std::index_sequence<i...> /*parts*/, Scalars left, const float* right,
                     size_t right_step, size_t depth, float floor, float* out, size_t out_step,
                     Sums... sums) {
  const size_t lanes = Lanes(tag);
  for (size_t k = 0; k < depth; ++k, left.first += left.depth_step, right += right_step) {
    ((sums = MulAdd(Set(tag, left.first[i / 2 * left.row_step]), Load(tag, right + i % 2 * lanes),
                    sums)),
     ...);
  }
  (StoreU(Max(sums, Set(tag, floor)), tag, out + i / 2 * out_step + i % 2 * lanes), ...);
}

// out = max(floor, bias + weights * in), over `count` of each output's weights from `first`.
template <size_t... i>
void multiply(std::index_sequence<i...> parts, const SileroLayer& layer, size_t first, size_t count,
              const Row* in, float floor, Row* out) {
  const size_t stride = layer.taps * layer.inputs;
  for (size_t lane = 0; lane < batch; lane += 2 * Lanes(tag)) {
    for (size_t output = 0; output < layer.outputs; output += tile_rows) {
      tile(parts, {&layer.weights[output * stride + first], stride, 1}, in->lanes + lane, batch,
           count, floor, out[output].lanes + lane, batch, Set(tag, layer.bias[output + i / 2])...);
    }
  }
}

// The LSTM's input half, as [frame][gate]. Here the lanes are gates, as the recurrence wants them.
template <size_t... i>
void find_inputs(std::index_sequence<i...> parts, const SileroWeights& weights, const Row* in,
                 float* out) {
  constexpr size_t panel = SileroWeights::input_panel;
  for (size_t gate = 0; gate < 4 * width; gate += 2 * Lanes(tag)) {
    const float* right = weights.input[gate / panel * width].gates + gate % panel;
    for (size_t frame = 0; frame < batch; frame += tile_rows) {
      tile(parts, {in->lanes + frame, 1, batch}, right, panel, width, -INFINITY,
           out + frame * 4 * width + gate, 4 * width,
           LoadU(tag, &weights.gate_bias[gate + i % 2 * Lanes(tag)])...);
    }
  }
}

// Three taps and a ReLU over [position, channel]. Taps that fall on padding are left out.
void convolve(const SileroLayer& layer, const Row* in, size_t positions, size_t step, Row* out) {
  for (size_t centre = 0; centre < positions; centre += step, out += layer.outputs) {
    const size_t begin = centre == 0 ? 0 : centre - 1;
    const size_t end = std::min(centre + 2, positions);
    multiply(tile_parts, layer, (begin + 1 - centre) * layer.inputs, (end - begin) * layer.inputs,
             in + begin * layer.inputs, 0, out);
  }
}

// The first convolution is half of the network. Winograd's form gives its four positions from six
// products in place of ten. `in` is overwritten, and both have room for six positions.
void convolve_first(const SileroWeights& weights, Row* in, Row* out) {
  const Vector two = Set(tag, 2.0F), four = Set(tag, 4.0F), five = Set(tag, 5.0F);
  for (size_t bin = 0; bin < bins; ++bin) {
    for (size_t lane = 0; lane < batch; lane += Lanes(tag)) {
      const auto at = [&](size_t position) { return in[position * bins + bin].lanes + lane; };
      const Vector a = Load(tag, at(0)), b = Load(tag, at(1)), c = Load(tag, at(2)),
                   d = Load(tag, at(3));
      const Vector even = NegMulAdd(four, b, d), odd = NegMulAdd(four, a, c);
      Store(NegMulAdd(five, b, d), tag, at(0));
      Store(Add(even, odd), tag, at(1));
      Store(Sub(even, odd), tag, at(2));
      Store(MulAdd(two, Sub(c, a), Sub(d, b)), tag, at(3));
      Store(NegMulAdd(two, Sub(c, a), Sub(d, b)), tag, at(4));
      Store(NegMulAdd(five, c, Mul(four, a)), tag, at(5));
    }
  }
  for (size_t i = 0; i < 6; ++i)
    multiply(tile_parts, weights.first_products[i], 0, bins, in + i * bins, -INFINITY,
             out + i * width);
  for (size_t channel = 0; channel < width; ++channel) {
    for (size_t lane = 0; lane < batch; lane += Lanes(tag)) {
      const auto at = [&](size_t position) { return out[position * width + channel].lanes + lane; };
      const Vector b = Load(tag, at(1)), c = Load(tag, at(2)), d = Load(tag, at(3)),
                   e = Load(tag, at(4));
      const Vector sum = Add(d, e), difference = Mul(two, Sub(d, e));
      Store(Max(Zero(tag), Add(Add(Load(tag, at(0)), sum), Add(b, c))), tag, at(0));
      Store(Max(Zero(tag), Add(difference, Sub(b, c))), tag, at(1));
      Store(Max(Zero(tag), MulAdd(four, sum, Add(b, c))), tag, at(2));
      Store(Max(Zero(tag), MulAdd(four, difference, Add(Sub(b, c), Load(tag, at(5))))), tag, at(3));
    }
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

// Both are of whole batches.
void find_gates(std::span<const float> framed, std::span<float> out) {
  const SileroWeights& weights = silero_weights();
  const std::unique_ptr<Scratch> scratch(new Scratch);
  for (size_t first = 0; first < out.size() / (4 * width); first += batch) {
    transpose(&framed[first * frame_samples], scratch->second);
    spectra(weights, scratch->second, scratch->points, scratch->first);
    convolve_first(weights, scratch->first, scratch->second);
    convolve(weights.convolutions[0], scratch->second, 4, 2, scratch->first);
    convolve(weights.convolutions[1], scratch->first, 2, 2, scratch->second);
    convolve(weights.convolutions[2], scratch->second, 1, 1, scratch->first);
    find_inputs(tile_parts, weights, scratch->first, &out[first * 4 * width]);
  }
}

}  // namespace
}  // namespace harken::silero::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harken::silero {

HWY_EXPORT(find_gates);
HWY_EXPORT(recur_all);

std::vector<float> SileroVad::frame(std::span<const float> samples, std::span<const float> gains) {
  const size_t frames = (samples.size() + frame_samples - 1) / frame_samples;
  std::vector<float> framed;
  framed.reserve(context_samples + frames * frame_samples);
  framed.assign(context_.begin(), context_.end());
  framed.insert(framed.end(), samples.begin(), samples.end());
  framed.resize(context_samples + frames * frame_samples);
  for (float* sample = framed.data() + context_samples; const float gain : gains) {
    for (const float* end = sample + frame_samples; sample < end; ++sample) *sample *= gain;
  }
  std::copy(framed.end() - context_samples, framed.end(), context_.begin());
  return framed;
}

std::vector<float> SileroVad::gates(std::span<const float> framed) {
  const size_t frames = framed.size() / frame_samples;
  const size_t padded_frames = (frames + batch - 1) / batch * batch;
  std::vector<float> all(padded_frames * 4 * width), padded;
  if (frames < padded_frames) {
    padded.resize(context_samples + padded_frames * frame_samples);
    std::ranges::copy(framed, padded.begin());
    framed = padded;
  }
  HWY_DYNAMIC_DISPATCH(find_gates)(framed, all);
  all.resize(frames * 4 * width);
  return all;
}

std::vector<float> SileroVad::recur(std::span<const float> gates) {
  std::vector<float> probabilities;
  HWY_DYNAMIC_DISPATCH(recur_all)(gates, state_, probabilities);
  return probabilities;
}

}  // namespace harken::silero
#endif
