// Updates of a tensor, in place, by patterns that repeat along each axis.
#include "core/recording.h"
#include "core/require.h"

namespace harken::kernels {
namespace {

Tensor pattern_for(const Recorder& recorder, const char* role, const Tensor& pattern,
                   const Tensor& x) {
  Tensor checked = recorder.floats(role, pattern);
  if (checked.elements() == 0 && x.elements() != 0) {
    refuse(recorder.name(), "{}, {}, is empty", role, describe(pattern));
  }
  return checked;
}

}  // namespace

void Program::add_repeat(const Tensor& x, const Tensor& pattern, const AddRepeatOptions& options) {
  Recorder recorder(*recording_, "add_repeat");
  const Tensor& residual = options.residual;
  const gpu::Launch launch(
      "add_repeat", x.shape,
      {{"x", recorder.floats("x", x)},
       {"pattern", pattern_for(recorder, "pattern", pattern, x)},
       {"residual", residual ? recorder.broadcast("residual", residual, x.sizes()) : Tensor{}},
       {"scale", options.scale},
       {"activation", options.gelu ? Activation::gelu : options.activation}});
  recorder.check_output("x", x, {pattern, residual});
  recorder.append(launch);
}

void Program::fma_repeat(const Tensor& x, const Tensor& mul, const Tensor& add) {
  Recorder recorder(*recording_, "fma_repeat");
  const gpu::Launch launch("fma_repeat", x.shape,
                           {{"x", recorder.floats("x", x)},
                            {"mul", pattern_for(recorder, "mul", mul, x)},
                            {"add", pattern_for(recorder, "add", add, x)}});
  recorder.check_output("x", x, {mul, add});
  recorder.append(launch);
}

}  // namespace harken::kernels
