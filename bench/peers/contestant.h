// One library's way to compute C [m, n] = A [m, k] B [k, n], all row-major.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "harken/kernels/device.h"

namespace harken::peers {

struct Problem {
  int64_t m = 0, n = 0, k = 0;
  std::vector<float> a, b;  // Exact in f16.
};

struct Contestant {
  std::string name;
  std::function<void(int times)> run;  // Returns when the device has finished.
  std::function<std::vector<float>()> result;
};

// With `half`, operands and result are f16. `packed` has B packed beforehand, as weights are.
Contestant ours(const kernels::Device& device, const Problem& problem, bool half, bool packed);
// `index` is the device's number in its back end.
Contestant clblast(int index, const Problem& problem);
Contestant cublas(int index, const Problem& problem, bool half);
Contestant openblas(int threads, const Problem& problem);

// Values as a device holds them, in f16 or f32, and back.
std::vector<std::byte> encode(const std::vector<float>& values, bool half);
std::vector<float> decode(const std::vector<std::byte>& bytes, bool half);

}  // namespace harken::peers
