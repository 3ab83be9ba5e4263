#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace harken::kernels {

enum class DType { f32, f16, i32 };

constexpr size_t size_of(DType type) { return type == DType::f16 ? 2 : 4; }

// One allocation of device memory. Each back end derives its own.
class Buffer {
 public:
  explicit Buffer(size_t bytes) : bytes_(bytes) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  virtual ~Buffer() = default;
  [[nodiscard]] size_t bytes() const { return bytes_; }

 private:
  size_t bytes_;
};

// Up to four sizes, outermost first.
using Shape = std::vector<int64_t>;

// A view of a buffer. Copies share the memory and keep it alive. A default tensor means "absent".
//
// `shape` and `strides` are aligned to the right and filled with size 1 on the left, so that
// [2] is always rows and [3] always columns. Methods take axes of the logical shape, 0 to
// rank - 1, or counted from the end when negative.
struct Tensor {
  std::shared_ptr<Buffer> buffer;
  DType type = DType::f32;
  int rank = 0;
  std::array<int64_t, 4> shape{1, 1, 1, 1};
  std::array<int64_t, 4> strides{0, 0, 0, 0};  // In elements, never negative.
  int64_t offset = 0;                          // In elements.

  // A dense row-major view of the start of `buffer`.
  static Tensor over(std::shared_ptr<Buffer> buffer, DType type, const Shape& shape);

  explicit operator bool() const { return buffer != nullptr; }
  [[nodiscard]] int64_t rows() const { return shape[2]; }
  [[nodiscard]] int64_t columns() const { return shape[3]; }
  [[nodiscard]] int64_t elements() const { return shape[0] * shape[1] * shape[2] * shape[3]; }
  [[nodiscard]] int64_t size(int axis) const;
  [[nodiscard]] Shape sizes() const;
  [[nodiscard]] bool is_dense() const;

  [[nodiscard]] Tensor slice(int axis, int64_t begin, int64_t count) const;
  [[nodiscard]] Tensor select(int axis, int64_t index) const;  // Drops the axis.
  [[nodiscard]] Tensor transposed(int first = -2, int second = -1) const;
  // Splits or merges axes without copying; throws where the strides do not allow it.
  [[nodiscard]] Tensor reshaped(const Shape& sizes) const;
  // Repeats axes of size 1, and adds outer axes, by giving them stride 0.
  [[nodiscard]] Tensor broadcast(const Shape& sizes) const;
};

}  // namespace harken::kernels
