// The logarithm of powers, as in a filter bank.
#include "core/recording.h"
#include "core/require.h"

namespace harken::kernels {

Tensor Program::logarithm(const Tensor& x, float floor) {
  Recorder recorder(*recording_, "logarithm");
  require(floor > 0, recorder.name(), "floor must be positive, not {}", floor);
  const Tensor input = recorder.floats("x", x);
  Tensor out = recorder.scratch(DType::f32, x.sizes());
  recorder.append(
      gpu::Launch("logarithm", out.shape, {{"x", input}, {"result", out}, {"least", floor}}));
  return out;
}

}  // namespace harken::kernels
