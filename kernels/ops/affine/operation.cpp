// A gain, a shift and a leaky ReLU, as in a batch norm that no product can absorb.
#include "core/recording.h"

namespace harken::kernels {

Tensor Program::affine(const Tensor& x, const Affine& terms) {
  Recorder recorder(*recording_, "affine");
  const Tensor input = recorder.floats("x", x);
  const auto optional = [&](const char* role, const Tensor& tensor) {
    return tensor ? recorder.broadcast(role, tensor, x.sizes()) : Tensor{};
  };
  Tensor out = recorder.floats(
      "out", terms.out ? terms.out : recorder.scratch(recorder.activation(), x.sizes()));
  recorder.check_shape("out", out, x.sizes());
  const gpu::Launch launch("affine", out.shape,
                           {{"x", input},
                            {"gain", optional("gain", terms.gain)},
                            {"shift", optional("shift", terms.shift)},
                            {"result", out},
                            {"slope", terms.slope}});
  recorder.check_output("out", out, {x, terms.gain, terms.shift});
  recorder.append(launch);
  return out;
}

}  // namespace harken::kernels
