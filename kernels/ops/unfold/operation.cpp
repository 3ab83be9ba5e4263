// im2col along one axis, which turns a convolution into a product.
#include "core/layout.h"
#include "core/recording.h"
#include "core/require.h"

namespace harken::kernels {

Tensor Program::unfold(const Tensor& x, int taps, int stride) {
  Recorder recorder(*recording_, "unfold");
  require(taps > 0 && taps % 2 == 1, recorder.name(), "taps must be odd, not {}", taps);
  require(stride > 0, recorder.name(), "stride must be positive, not {}", stride);
  const Tensor input = recorder.floats("x", x);
  recorder.check_shape("x", x, {-1, -1, -1});
  dense_bytes(recorder.name(), x.type, {taps, x.columns()});
  const int64_t rows = (x.rows() + stride - 1) / stride;
  Tensor out = recorder.scratch(recorder.activation(), {x.shape[1], rows, taps * x.columns()});
  const Tensor by_tap = out.reshaped({x.shape[1], rows, taps, x.columns()});
  recorder.append(gpu::Launch("unfold", by_tap.shape,
                              {{"x", input},
                               {"result", by_tap},
                               {"frames", x.rows()},
                               {"taps", taps},
                               {"stride", stride}}));
  return out;
}

}  // namespace harken::kernels
