// add_repeat and fma_repeat. Rows are cut into pieces that stay in the first-level cache, and each
// pattern is unrolled to the length of a piece.
#include <array>

#include "cpu/context.h"

namespace harken::kernels::cpu {

namespace {

constexpr int64_t piece_columns = 1024;

// Part of one row of x.
struct Piece {
  std::array<int64_t, 4> position;
  int64_t count;

  [[nodiscard]] Run in(const Tensor& tensor) const {
    int64_t offset = 0;
    for (int axis = 0; axis < 4; ++axis) {
      const int64_t index = position[axis];
      const int64_t size = tensor.shape[axis];
      offset += (index < size ? index : index % size) * tensor.strides[axis];
    }
    return run_at(tensor, offset);
  }
};

void unroll(const Context& context, const Tensor& pattern, const Piece& piece, float* to) {
  const int64_t period = pattern.columns();
  const int64_t head = std::min(piece.count, period - piece.position[3] % period);
  context.load(piece.in(pattern), head, to);
  int64_t filled = std::min(piece.count, period);
  if (filled > head) {
    Piece start = piece;
    start.position[3] = 0;
    context.load(start.in(pattern), filled - head, to + head);
  }
  for (; filled < piece.count; filled *= 2) {
    std::copy_n(to, std::min(filled, piece.count - filled), to + filled);
  }
}

// Calls update(piece, values, first, second) on every piece of x. The last two are scratch.
template <class Update>
void update_pieces(const Context& context, const Tensor& x, const Update& update) {
  const int64_t per_row = ceil_div(x.columns(), piece_columns);
  const int64_t pieces = x.elements() / x.columns() * per_row;
  ScratchPlan plan;
  const auto scratch = plan.add<float>(3 * piece_columns);
  context.for_rows(pieces, x.columns() / per_row, plan, [&](int64_t index, Worker& worker) {
    const int64_t row = index / per_row;
    const int64_t outer = row / x.rows();
    const int64_t column = index % per_row * piece_columns;
    const Piece piece{{outer / x.shape[1], outer % x.shape[1], row % x.rows(), column},
                      std::min(piece_columns, x.columns() - column)};
    const Run run = piece.in(x);
    float* staged = scratch.in(worker.scratch);
    const bool in_place = run.type == DType::f32 && run.stride == 1;
    if (!in_place) context.load(run, piece.count, staged);
    update(piece, in_place ? reinterpret_cast<float*>(run.start) : staged, staged + piece_columns,
           staged + 2 * piece_columns);
    if (!in_place) context.store(staged, piece.count, run);
  });
}

}  // namespace

void execute(const Context& context, const AddRepeat& add) {
  update_pieces(context, add.x, [&](const Piece& piece, float* x, float* pattern, float* residual) {
    const float scale = add.scale;
    unroll(context, add.pattern, piece, pattern);
    if (add.residual) {
      context.load(piece.in(add.residual), piece.count, residual);
      for (int64_t i = 0; i < piece.count; ++i) pattern[i] += residual[i];
    }
    for (int64_t i = 0; i < piece.count; ++i) x[i] = (x[i] + pattern[i]) * scale;
    if (add.gelu) context.floats.gelu(x, piece.count);
  });
}

void execute(const Context& context, const FmaRepeat& fma) {
  update_pieces(context, fma.x, [&](const Piece& piece, float* x, float* mul, float* add) {
    unroll(context, fma.mul, piece, mul);
    unroll(context, fma.add, piece, add);
    for (int64_t i = 0; i < piece.count; ++i) x[i] = x[i] * mul[i] + add[i];
  });
}

}  // namespace harken::kernels::cpu
