// The largest of each few rows.
#include "core/recording.h"
#include "core/require.h"

namespace harken::kernels {

Tensor Program::max_pool(const Tensor& x, int size, bool magnitudes) {
  Recorder recorder(*recording_, "max_pool");
  require(size > 0, recorder.name(), "size must be positive, not {}", size);
  const Tensor input = recorder.floats("x", x);
  recorder.check_shape("x", x, {-1, -1, -1});
  Tensor out = recorder.scratch(recorder.activation(), {x.shape[1], x.rows() / size, x.columns()});
  recorder.append(gpu::Launch(
      "max_pool", out.shape,
      {{"x", input}, {"result", out}, {"size", size}, {"mirror", magnitudes ? -1.0F : 1.0F}}));
  return out;
}

}  // namespace harken::kernels
