// What the parts of harken._core share. python/harken/_core.pyi describes the module.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace harken::python {

namespace nb = nanobind;

using Floats = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;

inline std::span<const float> values_of(const Floats& array) {
  return {array.data(), array.size()};
}

// A one-dimensional NumPy array that owns the values.
nb::object to_array(std::vector<float> values);

// Bytes that are not UTF-8, as a file's name may hold, become U+FFFD.
nb::str to_text(std::string_view text);

// Lets other Python threads run during `work`, which must not touch a Python object.
void without_gil(const std::function<void()>& work);

// The same, for work that has a result.
template <class Work>
auto unlocked(Work work) {
  std::optional<decltype(work())> result;
  without_gil([&] { result.emplace(work()); });
  return std::move(*result);
}

void bind_jobs(nb::module_& module);
void bind_speech(nb::module_& module);
void bind_archive(nb::module_& module);
void bind_kernels(nb::module_& module);

}  // namespace harken::python
