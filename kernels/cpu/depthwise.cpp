// ops/depthwise on f32 rows where they lie. The portable kernel copies each row for each tap, and
// takes several times as long.
#include <array>

#include "cpu/context.h"

namespace harken::kernels::cpu {

bool try_depthwise(const Context& context, const gpu::Launch& op) {
  constexpr int64_t most_taps = 64;
  const Tensor &x = op.get("x"), &taps = op.get("taps"), &out = op.get("result");
  const int64_t tall = op.get<int64_t>("tall"), wide = op.get<int64_t>("wide");
  const int64_t stride = op.get<int64_t>("stride");
  const auto plain = [](const Tensor& tensor) {
    return tensor.type == DType::f32 && tensor.strides[3] == 1;
  };
  const bool repeated = x.type == DType::f32 && x.strides[3] == 0;
  if ((!plain(x) && !repeated) || !plain(taps) || !plain(out) || tall * wide > most_taps)
    return false;

  const auto* bounds = data_of<int32_t>(op.get("bounds"));
  const auto activation = op.get<Activation>("activation");
  context.for_rows(out.shape[1], out.rows() * out.columns(), {}, [&](int64_t row, Worker&) {
    const int64_t top = (row * stride) - (tall / 2);
    const int64_t first = std::max<int64_t>(top, bounds[2 * row * stride]);
    const int64_t end = std::min<int64_t>(top + tall, bounds[(2 * row * stride) + 1]);
    std::array<const float*, most_taps> values, weights;
    for (int64_t place = 0; place < out.rows(); ++place) {
      const int64_t left = (place * stride) - (wide / 2);
      int count = 0;
      for (int64_t i = first; i < end; ++i) {
        for (int64_t j = std::max<int64_t>(left, 0); j < std::min(left + wide, x.rows()); ++j) {
          values[count] = data_of<float>(x) + (i * x.strides[1]) + (j * x.strides[2]);
          weights[count++] =
              data_of<float>(taps) + ((((i - top) * wide) + j - left) * taps.strides[2]);
        }
      }
      context.floats.convolve(
          {.values = values.data(),
           .weights = weights.data(),
           .bias = data_of<float>(taps) + (tall * wide * taps.strides[2]),
           .out = data_of<float>(out) + (row * out.strides[1]) + (place * out.strides[2]),
           .taps = count,
           .count = out.columns(),
           .repeated = repeated,
           .activation = activation});
    }
  });
  return true;
}

}  // namespace harken::kernels::cpu
