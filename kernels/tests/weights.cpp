#include "tests/weights.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/parallel.h"
#include "core/quantise.h"
#include "harken/kernels/half.h"
#include "tests/random.h"

namespace harken::kernels::testing {
namespace {

struct Storage {
  std::vector<std::byte> data;
  std::vector<float> scales;
  std::vector<float> offsets;
};

void fill_row(const HostMatrix& matrix, float size, Random& random, std::byte* row) {
  if (matrix.quantised()) {
    std::generate_n(row, matrix.row_bytes(), [&] { return static_cast<std::byte>(random.bits()); });
    return;
  }
  for (int64_t c = 0; c < matrix.columns; ++c) {
    const float value = random.unit() * size * std::sqrt(3.0F);
    const uint16_t half = to_half(value);
    if (matrix.format == WeightFormat::f16) {
      std::memcpy(row + (2 * c), &half, 2);
    } else {
      std::memcpy(row + (4 * c), &value, 4);
    }
  }
}

HostMatrix generate(const MatrixSpec& spec) {
  HostMatrix matrix{.format = spec.encoding.format,
                    .rows = spec.rows,
                    .columns = spec.columns,
                    .group = spec.encoding.group};
  const float size = spec.gain / std::sqrt(static_cast<float>(std::max<int64_t>(spec.columns, 1)));
  auto storage = std::make_shared<Storage>();
  storage->data.resize(1 + (spec.rows * matrix.row_bytes()));
  parallel_runs(spec.rows, 8 * spec.columns, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      Random random(mix_bits(spec.seed) + static_cast<uint32_t>(row));
      fill_row(matrix, size, random, storage->data.data() + 1 + (row * matrix.row_bytes()));
    }
  });

  Random random(~spec.seed);
  const bool int8 = matrix.format == WeightFormat::int8;
  const float usual_level = int8 ? 74.0F : 8.8F;  // The root mean square.
  for (int64_t i = 0; matrix.quantised() && i < spec.rows * matrix.groups(); ++i) {
    const float sign = random.one_in(4) ? -1.0F : 1.0F;
    const float scale = sign * size / usual_level * (1 + (random.unit() / 4));
    storage->scales.push_back(scale);
    const float centre = int8 ? 20 * random.unit() : 7.5F + (2 * random.unit());
    if (spec.encoding.offsets) storage->offsets.push_back(-centre * scale);
  }
  matrix.data = std::span(storage->data).subspan(1);
  matrix.scales = storage->scales;
  matrix.offsets = storage->offsets;
  matrix.owner = std::move(storage);
  return matrix;
}

}  // namespace

std::string Encoding::name() const {
  return name_of(format) + (group != 0 ? "_g" + std::to_string(group) : "") +
         (offsets ? "_offsets" : "");
}

std::vector<Encoding> usual_encodings() {
  return {{WeightFormat::f32},
          {WeightFormat::f16},
          {WeightFormat::int8},
          {WeightFormat::int4, 32, true}};
}

std::vector<Encoding> all_encodings() {
  std::vector<Encoding> all = usual_encodings();
  all.insert(all.end(), {{WeightFormat::int8, 0, true},
                         {WeightFormat::int8, 32},
                         {WeightFormat::int8, 64, true},
                         {WeightFormat::int8, 128},
                         {WeightFormat::int4},
                         {WeightFormat::int4, 0, true},
                         {WeightFormat::int4, 64},
                         {WeightFormat::int4, 128, true}});
  return all;
}

HostMatrix random_matrix(const MatrixSpec& spec) {
  // Neighbouring cases share their largest matrices.
  static MatrixSpec last_spec{.rows = -1};
  static HostMatrix last;
  if (!(spec == last_spec)) last = generate(spec);
  last_spec = spec;
  return last;
}

}  // namespace harken::kernels::testing
