#include <cstring>
#include <memory>

#include "contestant.h"
#include "harken/kernels/half.h"

namespace harken::peers {

using namespace kernels;

std::vector<std::byte> encode(const std::vector<float>& values, bool half) {
  if (!half) {
    const auto bytes = std::as_bytes(std::span(values));
    return {bytes.begin(), bytes.end()};
  }
  std::vector<std::byte> bytes(values.size() * 2);
  for (size_t i = 0; i < values.size(); ++i) {
    const uint16_t bits = to_half(values[i]);
    std::memcpy(&bytes[i * 2], &bits, 2);
  }
  return bytes;
}

std::vector<float> decode(const std::vector<std::byte>& bytes, bool half) {
  std::vector<float> values(bytes.size() / (half ? 2 : 4));
  if (!half) std::memcpy(values.data(), bytes.data(), bytes.size());
  for (size_t i = 0; half && i < values.size(); ++i) {
    uint16_t bits = 0;
    std::memcpy(&bits, &bytes[i * 2], 2);
    values[i] = from_half(bits);
  }
  return values;
}

Contestant ours(const Device& device, const Problem& problem, bool half, bool packed) {
  const DType type = half ? DType::f16 : DType::f32;
  const Tensor a = device.upload(type, {problem.m, problem.k}, encode(problem.a, half));
  const Tensor c = device.allocate(type, {problem.m, problem.n});
  Program program(type);
  if (packed) {
    std::vector<float> rows(problem.b.size());
    for (int64_t k = 0; k < problem.k; ++k) {
      for (int64_t n = 0; n < problem.n; ++n) {
        rows[(n * problem.k) + k] = problem.b[(k * problem.n) + n];
      }
    }
    const HostMatrix weights{
        .rows = problem.n, .columns = problem.k, .data = std::as_bytes(std::span(rows))};
    program.linear(a, device.pack(weights, half ? WeightFormat::f16 : WeightFormat::f32),
                   {.out = c});
  } else {
    program.matmul(a, device.upload(type, {problem.k, problem.n}, encode(problem.b, half)),
                   {.out = c});
  }
  const Executable executable = device.compile(program);
  const auto queue = std::make_shared<Queue>(device.queue());
  return {packed ? "Harken, packed" : "Harken",
          [=](int times) {
            for (int i = 0; i < times; ++i) queue->run(executable);
            queue->finish();
          },
          [=] {
            std::vector<std::byte> bytes(c.elements() * size_of(type));
            queue->read(c, bytes);
            return decode(bytes, half);
          }};
}

}  // namespace harken::peers
