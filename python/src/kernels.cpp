// harken::kernels::Ops on opaque tensors. Python keeps each Ops to one thread at a time.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "bindings.h"
#include "harken/kernels/ops.h"

namespace harken::python {
namespace {

using kernels::Ops;
using kernels::PackedOperand;
using kernels::Tensor;

using MaybeTensor = std::optional<Tensor>;

nb::list devices() {
  constexpr std::array kinds{"software", "cpu", "integrated_gpu", "discrete_gpu"};
  nb::list list;
  for (const kernels::DeviceInfo& info : unlocked(kernels::list_devices)) {
    list.append(nb::make_tuple(info.id, to_text(info.name),
                               kinds.at(static_cast<size_t>(info.kind)), info.tier,
                               info.memory_bytes, to_text(info.problem)));
  }
  return list;
}

Tensor upload(Ops& ops, const Floats& array, bool half) {
  const kernels::Shape shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  const auto type = half ? kernels::DType::f16 : kernels::DType::f32;
  return unlocked([&] { return ops.upload(values_of(array), shape, type); });
}

nb::object download(Ops& ops, const Tensor& tensor) {
  return to_array(unlocked([&] { return ops.download(tensor); })).attr("reshape")(tensor.sizes());
}

PackedOperand pack(Ops& ops, const Tensor& tensor, int format) {
  return unlocked([&] {
    return ops.pack(tensor, kernels::Side::right, static_cast<kernels::WeightFormat>(format));
  });
}

template <class Right>
Tensor matmul(Ops& ops, const Tensor& a, const Right& b, const MaybeTensor& bias, bool gelu) {
  return unlocked([&] {
    return ops.matmul(a, b,
                      {.bias = bias.value_or(Tensor()), .gelu = gelu, .type = kernels::DType::f32});
  });
}

void add_repeat(Ops& ops, const Tensor& x, const Tensor& pattern, const MaybeTensor& residual,
                float scale, bool gelu) {
  without_gil([&] { ops.add_repeat(x, pattern, {residual.value_or(Tensor()), scale, gelu}); });
}

void fma_repeat(Ops& ops, const Tensor& x, const Tensor& mul, const Tensor& add) {
  without_gil([&] { ops.fma_repeat(x, mul, add); });
}

Tensor layer_norm(Ops& ops, const Tensor& x, const Tensor& gain, const Tensor& bias,
                  float epsilon) {
  return unlocked([&] { return ops.layer_norm(x, {gain, bias, epsilon}); });
}

Tensor attention(Ops& ops, const Tensor& q, const Tensor& k, const Tensor& v) {
  return unlocked([&] { return ops.attention(q, k, v); });
}

}  // namespace

void bind_kernels(nb::module_& module) {
  using namespace nb::literals;
  module.def("devices", devices);
  module.def("open_device", [](const std::string& name) {
    return unlocked([&] { return Ops(kernels::Device(name)); });
  });
  nb::class_<Tensor>(module, "Tensor").def("transposed", [](const Tensor& tensor) {
    return tensor.transposed();
  });
  const nb::class_<PackedOperand> packed(module, "Packed");
  nb::class_<Ops>(module, "Ops", nb::is_weak_referenceable())
      .def("upload", upload)
      .def("download", download)
      .def("pack", pack)
      .def("matmul", matmul<Tensor>, "a"_a, "b"_a, "bias"_a.none(), "gelu"_a)
      .def("matmul", matmul<PackedOperand>, "a"_a, "b"_a, "bias"_a.none(), "gelu"_a)
      .def("add_repeat", add_repeat, "x"_a, "pattern"_a, "residual"_a.none(), "scale"_a, "gelu"_a)
      .def("fma_repeat", fma_repeat)
      .def("layer_norm", layer_norm)
      .def("attention", attention);
}

}  // namespace harken::python
