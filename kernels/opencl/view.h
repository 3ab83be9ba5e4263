// How a kernel sees a tensor or a packed matrix. cl/prelude.cl has the same definitions.
#pragma once

#include <array>
#include <cstdint>

#include "harken/kernels/tensor.h"
#include "opencl/api.h"

namespace harken::kernels::opencl {

enum class Type : int32_t { absent, f32, f16, int8, int4 };

enum class Layout : int32_t {
  strided,         // Anything.
  quads,           // Every four columns are one aligned vector.
  quads_of_rows,   // Every four rows are.
  panels,          // See gpu/panels.h; where quantised, with one scale a row.
  grouped_panels,  // With one scale a group.
};

struct View {
  Type type = Type::absent;
  Layout layout = Layout::strided;
  int32_t offset = 0;
  std::array<int32_t, 4> shape{1, 1, 1, 1};
  std::array<int32_t, 4> strides{};
  // Of panels: the chunks in a row, the word where scales start, the groups in a row, and log2 of
  // a group's columns.
  int32_t chunks = 0;
  int32_t scales = 0;
  int32_t groups = 0;
  int32_t group_shift = 0;
  float two_to_23 = 0x1p23F;
};

struct Operand {
  Operand() = default;
  Operand(cl_mem memory, const View& view) : memory(memory), view(view) {}
  // Absent for an absent tensor. i32 is described as f32, whose bits a copy leaves alone.
  Operand(const Tensor& tensor);

  cl_mem memory = nullptr;
  View view;
};

// Whether every four columns of `tensor` are one aligned vector.
bool has_quads(const Tensor& tensor);

// The same memory as another shape.
Tensor restrided(Tensor tensor, const std::array<int64_t, 4>& shape,
                 const std::array<int64_t, 4>& strides);
Tensor transposed(const Tensor& tensor);

}  // namespace harken::kernels::opencl
