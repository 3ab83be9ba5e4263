// ops/patches and ops/affine on f32 rows where they lie. Their portable kernels copy each operand
// into a packet first, and took over half of the time of a convolutional network.
#include <array>

#include "cpu/context.h"

namespace harken::kernels::cpu {
namespace {

bool is_plain(const Tensor& tensor) { return tensor.type == DType::f32 && tensor.strides[3] == 1; }

}  // namespace

// The places of one row of a patch are neighbours in memory, so they are one copy.
bool try_patches(const Context& context, const gpu::Launch& op) {
  const Tensor &x = op.get("x"), &out = op.get("result");
  const int64_t channels = x.columns();
  if (!is_plain(x) || !is_plain(out) || (x.rows() > 1 && x.strides[2] != channels)) return false;
  const auto number = [&](const char* name) { return op.get<int64_t>(name); };
  const int64_t tall = number("tall"), wide = number("wide"), left = number("left");
  const int64_t down = number("down"), stride = number("stride"), dilation = number("dilation");
  const int64_t rows = number("made_rows");
  context.for_rows(out.shape[0], out.strides[0], {}, [&](int64_t index, Worker&) {
    float* to = data_of<float>(out) + (index * out.strides[0]);
    const float* clip = data_of<float>(x) + (index / rows * x.strides[0]);
    const int64_t top = (index % rows * down) - (tall / 2 * dilation);
    for (int64_t place = 0; place < out.shape[1]; ++place) {
      const int64_t start = (place * stride) - left;
      const int64_t first = std::max<int64_t>(start, 0), end = std::min(start + wide, x.rows());
      for (int64_t y = top; y < top + (tall * dilation); y += dilation, to += wide * channels) {
        const bool inside = y >= 0 && y < x.shape[1] && first < end;
        if (!inside || end - first < wide) std::fill_n(to, wide * channels, 0.0F);
        if (!inside) continue;
        std::copy_n(clip + (y * x.strides[1]) + (first * channels), (end - first) * channels,
                    to + ((first - start) * channels));
      }
    }
  });
  return true;
}

// It is a convolution of one tap.
bool try_affine(const Context& context, const gpu::Launch& op) {
  constexpr int64_t piece = 1024;
  static constexpr std::array<float, piece> zeros{};
  static const std::vector<float> ones(piece, 1);
  const Tensor &x = op.get("x"), &gain = op.get("gain"), &shift = op.get("shift");
  const Tensor& out = op.get("result");
  const auto slope = op.get<float>("slope");
  if (!is_plain(x) || !is_plain(out) || (gain && !is_plain(gain)) || (shift && !is_plain(shift)) ||
      (slope != 0 && slope != 1)) {
    return false;
  }
  const int64_t pieces = ceil_div(out.columns(), piece);
  context.for_rows(op.packets(piece), out.columns() / pieces, {}, [&](int64_t index, Worker&) {
    const int64_t row = index / pieces, column = index % pieces * piece;
    const auto start = [&](const Tensor& tensor) {
      return reinterpret_cast<float*>(row_of(tensor, row).start) + column;
    };
    const float* values = start(x);
    const float* weights = gain ? start(gain) : ones.data();
    context.floats.convolve({.values = &values,
                             .weights = &weights,
                             .bias = shift ? start(shift) : zeros.data(),
                             .out = start(out),
                             .taps = 1,
                             .count = std::min(piece, out.columns() - column),
                             .repeated = false,
                             .activation = slope == 0 ? Activation::relu : Activation::none});
  });
  return true;
}

}  // namespace harken::kernels::cpu
