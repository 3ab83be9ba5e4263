#include "checkpoint/random.h"

#include <cmath>

#include "harken/kernels/half.h"

namespace harken::checkpoint {
namespace {

using Halves = std::vector<uint16_t>;

// SplitMix64.
uint64_t next_random(uint64_t& state) {
  uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// Unlike std::hash, the same on every system.
uint64_t seed_of(const std::string& name) {
  uint64_t seed = 0;
  for (const unsigned char c : name) {
    uint64_t state = seed + c;
    seed = next_random(state);
  }
  return seed;
}

// Bell-shaped, with mean 0 and deviation 1: a sum of four uniform numbers.
float bell(uint64_t& state) {
  const uint64_t bits = next_random(state);
  const auto sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
  return (static_cast<float>(sum) / 0xffff - 2) * std::sqrt(3.0F);
}

// Every matrix that fits is a window on one pool of numbers, at an offset drawn from its name, and
// so costs nothing to make. Devices pack their own copies, so their caches gain nothing from this.
class RandomTensors final : public Tensors {
 public:
  RandomTensors(int width, int hidden) {
    // Rows of length 0.7 keep activations near their inputs' size.
    const float deviation = 0.7F / std::sqrt(static_cast<float>(width));
    uint64_t state = 0;
    for (size_t i = 0; i < level_count; i += 2) {  // In pairs, so that the mean is exactly zero.
      const float level = deviation * bell(state);
      levels_[i] = kernels::to_half(level);
      levels_[i + 1] = kernels::to_half(-level);
    }
    pool_ = draw(int64_t{hidden} * width + offsets, state);
  }

  [[nodiscard]] kernels::HostMatrix matrix(const std::string& name, int64_t rows,
                                           int64_t columns) const override {
    const int64_t count = rows * columns;
    const uint64_t seed = seed_of(name);
    const bool pooled = count + offsets <= std::ssize(*pool_);
    const auto values = pooled ? pool_ : draw(count, seed);
    return {.format = kernels::WeightFormat::f16,
            .rows = rows,
            .columns = columns,
            .data = std::as_bytes(std::span(*values).subspan(pooled ? seed % offsets : 0, count)),
            .owner = values};
  }

  [[nodiscard]] std::vector<float> floats(const std::string& name, int64_t count) const override {
    const float mean = name.find("norm") != std::string::npos && name.ends_with(".weight") ? 1 : 0;
    uint64_t state = seed_of(name);
    std::vector<float> values(count);
    for (float& value : values) value = mean + 0.05F * bell(state);
    return values;
  }

 private:
  static constexpr int64_t offsets = 1 << 20;

  [[nodiscard]] std::shared_ptr<const Halves> draw(int64_t count, uint64_t state) const {
    auto values = std::make_shared<Halves>((count + 3) / 4 * 4);
    for (int64_t i = 0; i < count; i += 4) {
      const uint64_t bits = next_random(state);
      for (int j = 0; j < 4; ++j) (*values)[i + j] = levels_[(bits >> (16 * j)) % level_count];
    }
    return values;
  }

  static constexpr size_t level_count = 1 << 14;
  Halves levels_ = Halves(level_count);
  std::shared_ptr<const Halves> pool_;
};

}  // namespace

std::unique_ptr<Tensors> random_tensors(int width, int hidden) {
  return std::make_unique<RandomTensors>(width, hidden);
}

}  // namespace harken::checkpoint
