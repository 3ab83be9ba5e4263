// Seeded stand-ins for real data, to time and check kernels with.
#pragma once

#include <functional>

#include "core/operations.h"
#include "harken/kernels/device.h"

namespace harken::kernels {

// A product with a row is about `gain` times the size of the row's values. Levels cover their whole
// range, scales vary in size and sign, and the data is not aligned.
HostMatrix random_matrix(const Panels::Format& format, float gain, uint32_t seed);

// Values between -1 and 1, in a dense f32 or f16 tensor.
void fill_at_random(Queue& queue, const Tensor& tensor, uint32_t seed);
Tensor random_tensor(const Device& device, DType type, const Shape& shape, uint32_t seed);

// Every slot is filled. The layers replace those of `spec`, and have projections in `format`.
Memory random_memory(const Device& device, MemorySpec spec, const Panels::Format& format,
                     int layers);

// The i32 vector word(0), word(1) and so on.
Tensor upload_words(const Device& device, int64_t count,
                    const std::function<int64_t(int64_t)>& word);

}  // namespace harken::kernels
