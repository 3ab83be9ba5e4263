// The gated linear unit, as in a Conformer's convolution module.
#include "core/recording.h"
#include "core/require.h"

namespace harken::kernels {

Tensor Program::glu(const Tensor& x) {
  Recorder recorder(*recording_, "glu");
  const Tensor both = recorder.floats("x", x);
  require(x.columns() % 2 == 0, recorder.name(), "x must have an even number of columns, not {}",
          x.columns());
  const int64_t width = x.columns() / 2;
  const Tensor values = both.slice(-1, 0, width);
  Tensor out = recorder.scratch(recorder.activation(), values.sizes());
  recorder.append(gpu::Launch("glu", out.shape,
                              {{"values", values},
                               {"gates", both.slice(-1, width, width)},
                               {"result", out},
                               {"logistic", Activation::sigmoid}}));
  return out;
}

}  // namespace harken::kernels
