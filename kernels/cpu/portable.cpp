// Portable kernels as C++. A packet is a piece of a row that stays in the first-level cache, and
// the compiler vectorises the loops over its lanes.
#include <cmath>

#include "cpu/context.h"
#include "cpu/panels.h"
#include "portable_kernels.h"

namespace harken::kernels::cpu {
namespace {

constexpr int64_t packet_width = 512;

using Index = int64_t;
using Input = const Tensor&;
using Output = const Tensor&;
using InOut = const Tensor&;
using Pattern = const Tensor&;
using Indices = const Tensor&;
using Table = const gpu::Value&;
using std::exp, std::log, std::max, std::min, std::sqrt, std::tanh;

struct Place {
  Index outer, inner, row, column;
  Index count;  // Of the lanes in use.
  const Context* context;
};

struct Packet {
  float lane[packet_width];
};

#define PORTABLE inline
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `i`.
#define FOR_LANES(i, at) for (Index i = 0; i < (at).count; ++i)

Run run_of(const Tensor& tensor, const Place& at) {
  return run_at(tensor, at.outer * tensor.strides[0] + at.inner * tensor.strides[1] +
                            at.row * tensor.strides[2] + at.column * tensor.strides[3]);
}

bool present(const Tensor& tensor) { return static_cast<bool>(tensor); }
Index index_at(Indices indices, Index i) { return data_of<int32_t>(indices)[i]; }
float rounded_product(float a, float b) { return a * b; }  // The build forbids contraction.

Packet zeros(const Place& at) {
  Packet packet;
  std::fill_n(packet.lane, at.count, 0.0F);
  return packet;
}

Packet load(Input tensor, const Place& at) {
  Packet packet;
  at.context->load(run_of(tensor, at), at.count, packet.lane);
  return packet;
}

void store(Output tensor, const Place& at, const Packet& packet) {
  at.context->store(packet.lane, at.count, run_of(tensor, at));
}

// Loads up to the pattern's end, then from its start, and then doubles the whole periods.
Packet load_repeated(Pattern pattern, const Place& at) {
  const auto wrap = [&](Index index, int axis) {
    return index < pattern.shape[axis] ? index : index % pattern.shape[axis];
  };
  const Run row = run_of(pattern, {wrap(at.outer, 0), wrap(at.inner, 1), wrap(at.row, 2)});
  const Index column = wrap(at.column, 3);
  const Index head = min(at.count, pattern.columns() - column);
  Index filled = min(at.count, pattern.columns());
  Packet packet;
  at.context->load(row.from(column), head, packet.lane);
  if (filled > head) at.context->load(row, filled - head, packet.lane + head);
  for (; filled < at.count; filled *= 2) {
    std::copy_n(packet.lane, min(filled, at.count - filled), packet.lane + filled);
  }
  return packet;
}

Packet load_row(Table table, Index row, Place at) {
  at.row = row;
  if (const auto* tensor = std::get_if<Tensor>(&table)) return load(*tensor, at);
  Packet packet;
  host(*std::get<gpu::Packed>(table)).decode(row, at.column, at.count, packet.lane);
  return packet;
}

Packet activate(Activation activation, Packet packet, const Place& at) {
  if (activation != Activation::none)
    at.context->floats.activate(activation, packet.lane, at.count);
  return packet;
}

#include "portable_kernels.inc"

template <typename Type>
Type value_as(const gpu::Argument& argument) {
  if constexpr (std::is_same_v<Type, Table>) {
    return argument.value;
  } else {
    return std::get<std::remove_cvref_t<Type>>(argument.value);
  }
}

}  // namespace

void execute(const Context& context, const gpu::Launch& op) {
  const std::string_view name = op.kernel;
  if (name == "depthwise" && try_depthwise(context, op)) return;
  if (name == "patches" && try_patches(context, op)) return;
  if (name == "affine" && try_affine(context, op)) return;
#define PASS(type, name, slot) , value_as<type>(op.arguments[slot])
#define ENTRY(kernel) \
  +[](const gpu::Launch& op, const Place& at) { kernel(at PARAMETERS_OF_##kernel(PASS)); },
  static constexpr std::array kernels{PORTABLE_KERNELS(ENTRY)};
  const std::array<int64_t, 4>& shape = op.extent;
  const int64_t per_row = ceil_div(shape[3], packet_width);
  context.for_rows(op.packets(packet_width), shape[3] / per_row, {}, [&](int64_t index, Worker&) {
    const int64_t row = index / per_row;
    const int64_t plane = row / shape[2];
    const int64_t column = index % per_row * packet_width;
    kernels[op.number](op, {plane / shape[1], plane % shape[1], row % shape[2], column,
                            min(packet_width, shape[3] - column), &context});
  });
}

}  // namespace harken::kernels::cpu
