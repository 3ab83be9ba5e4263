// Depthwise convolution along one or two axes, within sequences that lie end to end.
#include "core/recording.h"
#include "core/require.h"

namespace harken::kernels {

Tensor Program::depthwise(const Tensor& x, const Tensor& bounds, const Depthwise& filter,
                          const Tensor& out) {
  Recorder recorder(*recording_, "depthwise");
  const auto [taps, tall, wide, stride, activation] = filter;
  require(tall > 0 && wide > 0 && tall % 2 == 1 && wide % 2 == 1, recorder.name(),
          "the filter's sides must be odd, not {} by {}", tall, wide);
  require(stride > 0, recorder.name(), "stride must be positive, not {}", stride);
  const Tensor input = recorder.floats("x", x);
  recorder.check_shape("x", x, {-1, -1, -1});
  recorder.check_shape("taps", recorder.floats("taps", taps),
                       {(int64_t{tall} * wide) + 1, x.columns()});
  const Shape shape{ceil_div(x.shape[1], stride), ceil_div(x.rows(), stride), x.columns()};
  Tensor result =
      recorder.floats("out", out ? out : recorder.scratch(recorder.activation(), shape));
  recorder.check_shape("out", result, shape);
  recorder.check_output("out", result, {x, taps, bounds});
  recorder.append(gpu::Launch("depthwise", result.shape,
                              {{"x", input},
                               {"taps", recorder.floats("taps", taps)},
                               {"result", result},
                               {"bounds", recorder.words("bounds", bounds, {x.shape[1], 2})},
                               {"width", x.rows()},
                               {"tall", tall},
                               {"wide", wide},
                               {"stride", stride},
                               {"activation", activation}}));
  return result;
}

}  // namespace harken::kernels
