// Host memory for tensors, panels and scratch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

#include "core/rounding.h"
#include "harken/kernels/tensor.h"

namespace harken::kernels::cpu {

inline constexpr size_t line_bytes = 64;

using Bytes = std::shared_ptr<std::byte>;

// Uninitialised, aligned to a cache line, or to a huge page when it is large.
Bytes allocate_bytes(size_t count);

// Packs a model's many mid-sized matrices side by side, so that they lie on huge pages. A slab
// is freed with the last of its pieces.
class Slabs {
 public:
  Bytes allocate(size_t count);

 private:
  std::mutex mutex_;
  std::weak_ptr<std::byte> current_;
  size_t used_ = 0;
};

class HostBuffer : public Buffer {
 public:
  HostBuffer(size_t bytes, Bytes memory) : Buffer(bytes), memory_(std::move(memory)) {}
  [[nodiscard]] std::byte* data() const { return memory_.get(); }

 private:
  Bytes memory_;
};

inline std::byte* data_of(const Buffer& buffer) {
  return static_cast<const HostBuffer&>(buffer).data();
}

// The tensor's first element.
template <class T = std::byte>
T* data_of(const Tensor& tensor) {
  return reinterpret_cast<T*>(data_of(*tensor.buffer) + tensor.offset * size_of(tensor.type));
}

// Lays arrays out in a worker's scratch before that exists.
class ScratchPlan {
 public:
  template <class T>
  struct Array {
    size_t offset = 0;
    T* in(std::byte* scratch) const { return reinterpret_cast<T*>(scratch + offset); }
  };

  template <class T>
  Array<T> add(int64_t count) {
    const Array<T> array{bytes_};
    bytes_ += round_up(count * sizeof(T), line_bytes);
    return array;
  }
  [[nodiscard]] size_t bytes() const { return bytes_; }

 private:
  size_t bytes_ = 0;
};

}  // namespace harken::kernels::cpu
