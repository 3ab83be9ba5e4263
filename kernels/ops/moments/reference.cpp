#include "reference/reference.h"

namespace harken::kernels::reference {
namespace {

// The mean and the variance of one column of one clip.
std::array<double, 2> moments_of(const Tensor& x, int64_t clip, int64_t column) {
  const auto count = static_cast<double>(x.rows());
  double mean = 0, variance = 0;
  for (int64_t row = 0; row < x.rows(); ++row) mean += load(x, {0, clip, row, column}) / count;
  for (int64_t row = 0; row < x.rows(); ++row)
    variance += std::pow(load(x, {0, clip, row, column}) - mean, 2) / count;
  return {mean, variance};
}

}  // namespace

// The definitions below have no use for them.
void partial_moments(const gpu::Launch& /*op*/) {}

void moments(const gpu::Launch& op) {
  for_each_index(op.extent, [&](const Index& at) {
    const auto [mean, variance] = moments_of(op.get("x"), at[1], at[3]);
    store(op.get("result"), at, mean);
    store(op.get("result"), {0, at[1], 1, at[3]}, std::sqrt(variance));
  });
}

void instance_norm(const gpu::Launch& op) {
  const Tensor &x = op.get("x"), &terms = op.get("terms");
  for_each_index({1, x.shape[1], 1, x.columns()}, [&](Index at) {
    const auto [mean, variance] = moments_of(x, at[1], at[3]);
    const double scale =
        load(terms, {0, 0, 0, at[3]}) / std::sqrt(variance + op.get<float>("epsilon"));
    for (at[2] = 0; at[2] < x.rows(); ++at[2]) {
      const double y = ((load(x, at) - mean) * scale) + load(terms, {0, 0, 1, at[3]});
      store(op.get("result"), at, y < 0 ? y * op.get<float>("slope") : y);
    }
  });
}

}  // namespace harken::kernels::reference
