// Builds one case on one device. The same seed gives the same data on every device.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/random.h"
#include "harken/kernels/device.h"
#include "tests/compare.h"
#include "tests/weights.h"

namespace harken::kernels::testing {

inline constexpr DType f32 = DType::f32;
inline constexpr DType f16 = DType::f16;

// How a tensor lies in its buffer. All that it does not cover is NaN.
struct Layout {
  DType type = f32;
  int64_t offset = 0;
  int64_t gap = 0;   // Elements after each row, matrix and batch.
  int64_t step = 1;  // Between columns.
  bool transposed = false;
};

// Values are uniform within mean +- spread.
struct Range {
  float spread = 1;
  float mean = 0;
};

// Thrown by a case that needs what the device need not offer.
struct NotOffered {
  std::string what;
};

class Rig {
 public:
  // The oracle caches every Memory unrounded, so that the other forms are held against the
  // definition.
  Rig(Device device, const std::string& seed, DType activation, bool oracle);

  Program program;
  Random random;

  [[nodiscard]] const Device& device() const { return device_; }

  Tensor input(const Shape& shape, const Layout& layout = {}, const Range& range = {});
  Tensor output(const Shape& shape, const Layout& layout = {});  // Full of NaN.
  Tensor words(const std::vector<int32_t>& values);              // At an odd offset.
  // Sets each element of a view from its place in row-major order.
  void fill(const Tensor& view, const std::function<float(int64_t)>& value);
  void fill(const Tensor& view, float value);
  PackedMatrix matrix(int64_t rows, int64_t columns, const Encoding& encoding, float gain = 1);
  // The oracle keeps the weights as they are.
  PackedMatrix rounded_matrix(int64_t rows, int64_t columns, const Encoding& encoding,
                              Rounding rounding, float gain = 1);
  // Its slots are full of NaN until remembered.
  Memory memory(MemorySpec spec, bool must_fold = false);

  void expect(const Tensor& view, const Tolerance& tolerance);
  // Copies a scratch tensor out and expects it.
  void expect_result(const Tensor& scratch, const Tolerance& tolerance);
  // The executable then runs a second time, with these values in `words`.
  void change_for_replay(const Tensor& words, const std::vector<int32_t>& values);

  // Every buffer after each run, starting from the buffers as they were made and scratch of NaN.
  std::vector<Image> run(const Executable& executable, const Arena& arena, Queue& queue) const;
  [[nodiscard]] Verdict judge(const std::vector<Image>& actual, const std::vector<Image>& expected,
                              Precision precision) const;

 private:
  struct Held {
    Tensor whole;
    Image image;
    std::vector<Expectation> expectations;
  };
  struct Change {
    Tensor words;
    std::vector<int32_t> values;
  };

  Held& held(const Tensor& view);

  Device device_;
  bool oracle_;
  std::vector<Held> buffers_;
  std::vector<Tensor> banks_;
  std::vector<Change> changes_;
  uint32_t matrices_ = 0;
};

}  // namespace harken::kernels::testing
