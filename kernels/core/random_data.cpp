#include "core/random_data.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/parallel.h"
#include "core/random.h"
#include "harken/kernels/half.h"

namespace harken::kernels {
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

}  // namespace

HostMatrix random_matrix(const Panels::Format& format, float gain, uint32_t seed) {
  HostMatrix matrix{.format = format.format,
                    .rows = format.rows,
                    .columns = format.columns,
                    .group = format.group};
  const float size = gain / std::sqrt(static_cast<float>(std::max<int64_t>(format.columns, 1)));
  auto storage = std::make_shared<Storage>();
  storage->data.resize(1 + (format.rows * matrix.row_bytes()));
  parallel_runs(format.rows, 8 * format.columns, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      Random random(mix_bits(seed) + static_cast<uint32_t>(row));
      fill_row(matrix, size, random, storage->data.data() + 1 + (row * matrix.row_bytes()));
    }
  });

  Random random(~seed);
  const bool int8 = matrix.format == WeightFormat::int8;
  const float usual_level = int8 ? 74.0F : 8.8F;  // The root mean square.
  for (int64_t i = 0; matrix.quantised() && i < format.rows * matrix.groups(); ++i) {
    const float sign = random.one_in(4) ? -1.0F : 1.0F;
    const float scale = sign * size / usual_level * (1 + (random.unit() / 4));
    storage->scales.push_back(scale);
    const float centre = int8 ? 20 * random.unit() : 7.5F + (2 * random.unit());
    if (format.has_offsets) storage->offsets.push_back(-centre * scale);
  }
  matrix.data = std::span(storage->data).subspan(1);
  matrix.scales = storage->scales;
  matrix.offsets = storage->offsets;
  matrix.owner = std::move(storage);
  return matrix;
}

void fill_at_random(Queue& queue, const Tensor& tensor, uint32_t seed) {
  // The data repeats after twice a prime, so that rows differ and transfers stay aligned.
  const int64_t count = tensor.elements();
  const int64_t period = std::min<int64_t>(count, 2 * 500'009);
  const bool half = tensor.type == DType::f16;
  const HostMatrix block = random_matrix({half ? WeightFormat::f16 : WeightFormat::f32, 1, period},
                                         std::sqrt(static_cast<float>(period) / 3), seed);
  for (int64_t first = 0; first < count; first += block.columns) {
    const int64_t run = std::min(block.columns, count - first);
    queue.write(tensor.reshaped({count}).slice(0, first, run),
                block.data.first(run * size_of(tensor.type)));
  }
}

Tensor random_tensor(const Device& device, DType type, const Shape& shape, uint32_t seed) {
  Tensor tensor = device.allocate(type, shape);
  Queue queue = device.queue();
  fill_at_random(queue, tensor, seed);
  queue.finish();
  return tensor;
}

Memory random_memory(const Device& device, MemorySpec spec, const Panels::Format& format,
                     int layers) {
  const MemoryLayer layer{.key = device.pack(random_matrix(format, 1, 1), format.format),
                          .value = device.pack(random_matrix(format, 1, 2), format.format),
                          .value_bias = random_tensor(device, DType::f32, {format.rows}, 3)};
  spec.layers.assign(layers, layer);
  Memory memory = device.memory(spec);
  Queue queue = device.queue();
  for (const Tensor& bank : memory->keys) fill_at_random(queue, bank, 4);
  for (const Tensor& bank : memory->values) fill_at_random(queue, bank, 5);
  if (memory->sequences) fill_at_random(queue, memory->sequences, 6);
  for (const Tensor& peaks : memory->peaks()) fill_at_random(queue, peaks, 7);
  queue.finish();
  return memory;
}

Tensor upload_words(const Device& device, int64_t count,
                    const std::function<int64_t(int64_t)>& word) {
  std::vector<int32_t> words(count);
  for (int64_t i = 0; i < count; ++i) words[i] = static_cast<int32_t>(word(i));
  return device.upload(DType::i32, {count}, std::as_bytes(std::span(words)));
}

}  // namespace harken::kernels
