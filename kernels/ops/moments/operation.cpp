// Statistics over time, in two passes, and the instance norm that is built on them.
#include <cmath>

#include "core/recording.h"
#include "core/require.h"

namespace harken::kernels {

Tensor Program::moments(const Tensor& x) {
  Recorder recorder(*recording_, "moments");
  const Tensor input = recorder.floats("x", x);
  recorder.check_shape("x", x, {-1, -1, -1});
  require(x.rows() > 0, recorder.name(), "x has no rows");
  // Threads that share a column. This makes both passes equally long.
  const auto parts = static_cast<int64_t>(std::sqrt(x.rows()));
  const int64_t clips = x.shape[1];
  const Tensor sums = recorder.scratch(DType::f32, {2, clips, parts, x.columns()});
  Tensor out = recorder.scratch(DType::f32, {clips, 2, x.columns()});
  std::vector<gpu::Argument> arguments{
      {"x", input}, {"sums", sums}, {"frames", x.rows()}, {"parts", parts}};
  recorder.append(gpu::Launch("partial_moments", sums.select(0, 0).shape, arguments));
  arguments.push_back({"result", out});
  recorder.append(gpu::Launch("moments", out.slice(1, 0, 1).shape, arguments));
  return out;
}

Tensor Program::instance_norm(const Tensor& x, const Tensor& terms, float epsilon, float slope) {
  Recorder recorder(*recording_, "instance_norm");
  require(epsilon > 0, recorder.name(), "epsilon must be positive, not {}", epsilon);
  const Tensor input = recorder.floats("x", x);
  recorder.check_shape("terms", recorder.floats("terms", terms), {2, x.columns()});
  Tensor out = recorder.scratch(recorder.activation(), x.sizes());
  recorder.append(gpu::Launch("instance_norm", out.shape,
                              {{"x", input},
                               {"statistics", moments(x)},
                               {"terms", recorder.floats("terms", terms)},
                               {"result", out},
                               {"epsilon", epsilon},
                               {"slope", slope}}));
  return out;
}

}  // namespace harken::kernels
