#include "vulkan/rounded.h"

#include <algorithm>

#include "vulkan/panels.h"

namespace harken::kernels::vulkan {
namespace {

Launch turning(const Capabilities& can, const std::array<int64_t, 4>& shape, const Norm& norm) {
  const int64_t subgroup = can.units.value_or(MatrixUnits{}).subgroup;
  const int64_t pieces = round_up(shape[3], turned_run) / 16;
  // One subgroup needs no barriers, so it takes a short row alone.
  const int64_t items = pieces <= 3 * subgroup
                            ? ceil_div(pieces, subgroup)
                            : std::max<int64_t>(ceil_div(pieces, std::min(can.threads, 256U)), 2);
  Launch launch(Shader::round_turned, round_up(ceil_div(pieces, items), subgroup),
                shape[0] * shape[1] * shape[2], subgroup);
  launch.reads("gain", norm.gain).reads("shift", norm.bias);
  launch.set({{"ITEMS", items}, {"SUBGROUP", subgroup}, {"epsilon", norm.epsilon}});
  return launch.set_words("shape", {shape.begin(), shape.end()});
}

}  // namespace

Launch round_weights(const Capabilities& can, const Panels& from, const RoundedPanels& to) {
  Launch launch = turning(can, {1, 1, from.format().rows, from.format().columns}, {});
  launch.set_words("b_matrix", bind_weights(launch, from));
  return launch.writes("rounded", to.words());
}

Launch round_inputs(const Capabilities& can, const Tensor& x, const Norm& norm) {
  Launch launch = turning(can, x.shape, norm);
  bind_weights(launch, x);
  return launch.workspace("rounded", Binding::Kind::partials,
                          turned_bytes(x.elements() / x.columns(), x.columns()));
}

}  // namespace harken::kernels::vulkan
