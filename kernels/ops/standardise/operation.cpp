// Instance normalisation of sequences that lie end to end, in two passes.
#include "core/recording.h"
#include "core/require.h"

namespace harken::kernels {

Tensor Program::standardise(const Tensor& x, const Tensor& bounds, float epsilon) {
  constexpr int64_t parts = 16;  // Threads that share the sums of a column.
  Recorder recorder(*recording_, "standardise");
  require(epsilon > 0, recorder.name(), "epsilon must be positive, not {}", epsilon);
  const Tensor input = recorder.floats("x", x);
  recorder.check_shape("x", x, {-1, -1});
  const Shape shape{x.rows(), x.columns()};
  Tensor out = recorder.scratch(DType::f32, shape);
  std::vector<gpu::Argument> arguments{{"x", input},
                                       {"sums", recorder.scratch(DType::f32, shape)},
                                       {"squares", recorder.scratch(DType::f32, shape)},
                                       {"bounds", recorder.words("bounds", bounds, {x.rows(), 2})},
                                       {"parts", parts}};
  recorder.append(gpu::Launch("column_moments", out.shape, arguments));
  arguments.insert(arguments.end(), {{"result", out}, {"epsilon", epsilon}});
  recorder.append(gpu::Launch("standardise", out.shape, arguments));
  return out;
}

}  // namespace harken::kernels
