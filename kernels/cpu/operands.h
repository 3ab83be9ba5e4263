// How the tasks of a product reach its tensors, whatever their types and strides.
#pragma once

#include "cpu/context.h"

namespace harken::kernels::cpu {

// The part of one matrix of the batch that a task is working on.
struct Place {
  int64_t batch;
  int64_t row;
  int rows;
  int64_t panel;
};

// A block of f32 rows, one panel wide.
struct Operand {
  float* start = nullptr;
  int64_t stride = 0;
};

class Operands {
 public:
  Operands(const Context& context, const Matmul& matmul, const LayerNorm* norm,
           bool writes_halves = false)
      : context_(context),
        op_(matmul),
        norm_(norm),
        width_(context.floats.panel),
        half_out_(writes_halves && matmul.out.type == DType::f16 && matmul.out.strides[3] == 1) {}

  [[nodiscard]] int64_t batches() const { return op_.out.shape[0] * op_.out.shape[1]; }

  // One row of `a` as dense f32, padded to `depth`: where it lies, or else in `staged`.
  const float* input_row(const Place& place, int64_t row, int64_t depth, float* staged) const {
    const int64_t columns = op_.a.columns();
    if (norm_ != nullptr) {
      normalise(context_, *norm_, row, staged);
    } else if (columns > 0) {
      const Run run = at(op_.a, place, row, 0);
      if (run.type == DType::f32 && run.stride == 1 && columns == depth) {
        return reinterpret_cast<const float*>(run.start);
      }
      context_.load(run, columns, staged);
    }
    std::fill(staged + columns, staged + depth, 0.0F);
    return staged;
  }

  // Where that row comes from.
  [[nodiscard]] Run source(const Place& place, int64_t row) const {
    return norm_ != nullptr ? row_of(norm_->x, row) : at(op_.a, place, row, 0);
  }

  // Copies the panel's part of one row, padded with zeros.
  void stage(const Tensor& tensor, const Place& place, int64_t row, float* to) const {
    context_.load(at(tensor, place, row, place.panel * width_), columns_of(place), to);
    std::fill(to + columns_of(place), to + width_, 0.0F);
  }

  // Asks for what finishing one row of the place will read.
  void fetch(const Place& place, const float* scales) const {
    for (int i = 0; i < width_; i += 16) {
      __builtin_prefetch(scales + i);
      if (op_.bias)
        __builtin_prefetch(at(op_.bias, place, place.row, place.panel * width_ + i).start);
      __builtin_prefetch(at(op_.out, place, place.row, place.panel * width_ + i).start);
    }
  }

  // Calls write(finish) for the place. `staged` has room for two blocks of it, and `spare` for one.
  template <class Write>
  void finish(const Place& place, float* staged, float* spare, const Write& write) const {
    const Operand bias = input(op_.bias, place, staged);
    const Operand add = input(op_.add, place, staged + place.rows * width_);
    const bool own = is_direct_out(place), half = own && half_out_;
    const Operand out = own ? direct(op_.out, place) : Operand{spare, width_};
    write(Finish{.bias = bias.start,
                 .add = add.start,
                 .out = half ? nullptr : out.start,
                 .bias_stride = bias.stride,
                 .add_stride = add.stride,
                 .out_stride = out.stride,
                 .rows = place.rows,
                 .activation = op_.activation,
                 .half_out = half ? reinterpret_cast<uint16_t*>(out.start) : nullptr});
    for (int row = 0; !own && row < place.rows; ++row) {
      context_.store(spare + row * width_, columns_of(place),
                     at(op_.out, place, place.row + row, place.panel * width_));
    }
  }

 private:
  // The run of `tensor` that starts at a row and a column of the place's matrix.
  [[nodiscard]] Run at(const Tensor& tensor, const Place& place, int64_t row,
                       int64_t column) const {
    int64_t offset = row * tensor.strides[2] + column * tensor.strides[3];
    if (place.batch != 0) {
      offset += place.batch / op_.out.shape[1] * tensor.strides[0] +
                place.batch % op_.out.shape[1] * tensor.strides[1];
    }
    return run_at(tensor, offset);
  }

  [[nodiscard]] int64_t columns_of(const Place& place) const {
    return std::min<int64_t>(width_, op_.out.columns() - place.panel * width_);
  }

  // Whether the vector code can use the tensor's own memory.
  [[nodiscard]] bool is_direct(const Tensor& tensor, const Place& place) const {
    return tensor.type == DType::f32 && tensor.strides[3] == 1 && columns_of(place) == width_;
  }

  [[nodiscard]] bool is_direct_out(const Place& place) const {
    return half_out_ ? columns_of(place) == width_ : is_direct(op_.out, place);
  }

  [[nodiscard]] Operand direct(const Tensor& tensor, const Place& place) const {
    const Run run = at(tensor, place, place.row, place.panel * width_);
    return {reinterpret_cast<float*>(run.start), tensor.strides[2]};
  }

  Operand input(const Tensor& tensor, const Place& place, float* staged) const {
    if (!tensor) return {};
    if (is_direct(tensor, place)) return direct(tensor, place);
    const int rows = tensor.strides[2] == 0 ? 1 : place.rows;
    for (int row = 0; row < rows; ++row)
      stage(tensor, place, place.row + row, staged + row * width_);
    return {staged, rows == 1 ? 0 : width_};
  }

  const Context& context_;
  const Matmul& op_;
  const LayerNorm* norm_;
  int width_;
  bool half_out_;
};

}  // namespace harken::kernels::cpu
