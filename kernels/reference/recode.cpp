#include <algorithm>

#include "reference/reference.h"

namespace harken::kernels::reference {
namespace {

using Levels = std::array<int8_t, 4>;

constexpr double top_level = 127;

void round_into(const std::vector<float>& values, const Tensor& levels, const Tensor& peaks) {
  const int64_t words = levels.columns() / peaks.columns();
  auto next = values.begin();
  for_each_index(peaks.shape, [&](const Index& at) {
    float peak = 0;
    std::for_each(next, next + (4 * words), [&](float x) { peak = std::max(peak, std::abs(x)); });
    store(peaks, at, peak);
    for (int64_t word = 0; word < words; ++word) {
      Levels four{};
      for (int8_t& level : four) {
        const float value = *next++;
        level = static_cast<int8_t>(peak > 0 ? std::lrint(value * top_level / peak) : 0);
      }
      put(levels, {at[0], at[1], at[2], (at[3] * words) + word}, four);
    }
  });
}

}  // namespace

std::vector<float> values_of(const Tensor& bank, const Tensor& peaks) {
  if (!peaks) return values_of(bank);
  const int64_t words = bank.columns() / peaks.columns();
  std::vector<float> values;
  values.reserve(4 * bank.elements());
  for_each_index(bank.shape, [&](const Index& at) {
    const double step = load(peaks, {at[0], at[1], at[2], at[3] / words}) / top_level;
    for (const int8_t level : fetch<Levels>(bank, at))
      values.push_back(static_cast<float>(level * step));
  });
  return values;
}

void run(const Recode& op) {
  for (int64_t clip = 0; clip < op.slots.elements(); ++clip) {
    const Tensor own = four_axes(op.values).select(0, clip);
    const int32_t slot = index_at(op.slots, clip);
    std::vector<float> values(own.elements());
    if (slot >= 0) {
      check_index("recode", slot, op.levels.shape[0]);
      const Tensor levels = op.levels.select(0, slot), peaks = op.peaks.select(0, slot);
      if (op.storing) {
        round_into(values_of(own), levels, peaks);
      } else {
        values = values_of(levels, peaks);
      }
    }
    if (op.storing) continue;
    auto next = values.begin();
    for_each_index(own.shape, [&](const Index& at) { store(own, at, *next++); });
  }
}

}  // namespace harken::kernels::reference
