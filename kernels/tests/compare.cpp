#include "tests/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/require.h"
#include "harken/kernels/half.h"

namespace harken::kernels::testing {
namespace {

template <typename Value>
Value fetch(const Image& image, int64_t element) {
  Value value{};
  std::memcpy(&value, &image[element * sizeof value], sizeof value);
  return value;
}

double value_at(const Image& image, DType type, int64_t element) {
  if (type == DType::i32) return fetch<int32_t>(image, element);
  return type == DType::f16 ? from_half(fetch<uint16_t>(image, element))
                            : fetch<float>(image, element);
}

// The error allowed at e is absolute + relative * |e|.
struct Allowance {
  double absolute = 0;
  double relative = 0;
};

Allowance allowance_for(const Expectation& expectation, Precision precision) {
  const Tolerance& tolerance = expectation.tolerance;
  Allowance allowance;
  if (tolerance.scale > 0) {
    constexpr std::array roundings{0x1p-21, 0x1p-11, 0x1p-7, 0x1p-5};
    allowance.relative =
        (4 * roundings.at(static_cast<size_t>(std::max(precision, tolerance.floor)))) +
        (0x1p-22 * std::sqrt(tolerance.terms));
    allowance.absolute = tolerance.scale * allowance.relative;
  }
  if (expectation.view.type == DType::f16) {
    // Vulkan lets a device round towards zero and flush subnormals.
    allowance.relative += 1.5 * 0x1p-10;
    allowance.absolute += 0x1p-14;
  }
  return allowance;
}

std::string index_text(const Tensor& view, int64_t count) {
  Shape index = view.sizes();
  for (auto axis = index.rbegin(); axis != index.rend(); ++axis) {
    const int64_t size = *axis;
    *axis = count % size;
    count /= size;
  }
  return describe(index);
}

void compare_view(const Image& actual, const Image& expected, const Expectation& expectation,
                  Precision precision, Verdict& verdict) {
  const Tensor& view = expectation.view;
  const Allowance allowance = allowance_for(expectation, precision);
  int64_t wrong = 0;
  std::string examples;
  for_each_element(view, [&](int64_t element, int64_t count) {
    const double got = value_at(actual, view.type, element);
    const double want = value_at(expected, view.type, element);
    if (got == want || (std::isnan(got) && std::isnan(want))) return;
    const double allowed = allowance.absolute + (allowance.relative * std::abs(want));
    if (std::isfinite(want) && std::abs(got - want) <= allowed) {
      verdict.worst = std::max(verdict.worst, std::abs(got - want) / allowed);
    } else if (++wrong <= 3) {
      examples += fmt::format("; {} is {:.8g}, not {:.8g} +- {:.2g}", index_text(view, count), got,
                              want, allowed);
    }
  });
  if (wrong == 0) return;
  verdict.failure +=
      fmt::format("{} of {} wrong in {}{}. ", wrong, view.elements(), describe(view), examples);
}

}  // namespace

Verdict compare(const Image& actual, const Image& expected, std::span<const Expectation> views,
                Precision precision) {
  Verdict verdict;
  if (std::memcmp(actual.data(), expected.data(), actual.size()) == 0) return verdict;
  Image outside = actual;
  for (const Expectation& expectation : views) {
    compare_view(actual, expected, expectation, precision, verdict);
    const size_t width = size_of(expectation.view.type);
    for_each_element(expectation.view, [&](int64_t element, int64_t /*count*/) {
      std::copy_n(&expected[element * width], width, &outside[element * width]);
    });
  }
  const auto changed = std::mismatch(outside.begin(), outside.end(), expected.begin()).first;
  if (changed != outside.end()) {
    verdict.failure += fmt::format("byte {} was overwritten, {}. ", changed - outside.begin(),
                                   views.empty() ? "in an input's buffer" : "outside the output");
  }
  return verdict;
}

}  // namespace harken::kernels::testing
