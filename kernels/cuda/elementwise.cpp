// Launches of device/elementwise.cu and device/depthwise.cu.
#include <fmt/core.h>

#include <limits>

#include "cuda/lower.h"

namespace harken::kernels::cuda {
namespace {

Divisor divisor(int64_t value) {
  return {static_cast<uint64_t>(value), std::numeric_limits<uint64_t>::max() / value};
}

Extent extent_of(const std::array<int64_t, 4>& shape, int64_t packet_width) {
  const int64_t per_row = ceil_div(shape[3], packet_width);
  return {.packets = static_cast<uint64_t>(shape[0] * shape[1] * shape[2] * per_row),
          .per_row = divisor(per_row),
          .rows = divisor(shape[2]),
          .planes = divisor(shape[1]),
          .columns = shape[3]};
}

Pattern pattern_of(const Tensor& tensor) {
  const auto& shape = tensor.shape;
  return {view_of(tensor),
          {divisor(shape[0]), divisor(shape[1]), divisor(shape[2]), divisor(shape[3])}};
}

// A copy whose source runs down its columns goes through shared memory, so that both its loads and
// its stores are coalesced.
bool lower_transposing(Plan& plan, const Tensor& from, const Tensor& to) {
  const auto& shape = to.shape;
  const bool turning = from.strides[2] == 1 && from.strides[3] > 1 && to.strides[3] == 1;
  if (!turning || shape[2] < 8 || shape[3] < 8) return false;
  const int64_t tiles =
      shape[0] * shape[1] * ceil_div(shape[2], warp_size) * ceil_div(shape[3], warp_size);
  plan.launch(Module::elementwise, "transpose", {.blocks = tiles},
              TransposeParameters{extent_of(shape, warp_size), view_of(from), view_of(to)});
  return true;
}

// The filters that device/depthwise.cu has, in which a thread keeps its taps for several rows.
bool lower_depthwise(Plan& plan, const gpu::Launch& op) {
  const Tensor &x = op.get("x"), &taps = op.get("taps"), &out = op.get("result");
  const auto activation = op.get<Activation>("activation");
  const auto stride = op.get<int64_t>("stride");
  const bool shared = x.type == DType::f32 && x.strides[3] == 0;
  const std::string name = fmt::format("depthwise_{}x{}_{}{}", op.get<int64_t>("tall"),
                                       op.get<int64_t>("wide"), stride, shared ? "_shared" : "");
  const auto halves = [](const Tensor& one) {
    return one.type == DType::f16 && is_aligned(one, 4);
  };
  if ((name != "depthwise_9x1_1" && !name.starts_with("depthwise_3x3_2")) || stride > 2 ||
      !(shared || halves(x)) || !halves(out) || out.columns() % 4 != 0 || taps.type != DType::f32 ||
      !is_aligned(taps, 4) || (activation != Activation::none && activation != Activation::silu)) {
    return false;
  }
  std::array shape = out.shape;
  shape[1] = ceil_div(shape[1], depthwise_strip(narrow(stride)));
  const Extent extent = extent_of(shape, 4);
  plan.launch(Module::depthwise, name, one_thread_each(static_cast<int64_t>(extent.packets)),
              DepthwiseParameters{extent, view_of(x), view_of(taps), view_of(out),
                                  pointer<int32_t>(op.get("bounds")), narrow(x.shape[1]),
                                  narrow(x.rows()), activation == Activation::silu});
  return true;
}

}  // namespace

void lower(Plan& plan, const gpu::Launch& op, const Tensor& workspace) {
  const std::string name = op.kernel;
  if (name == "copy" && lower_transposing(plan, op.get("from"), op.get("to"))) return;
  if (name == "depthwise" && lower_depthwise(plan, op)) return;
  // As device/portable.cuh lays them out: the extent, then each argument on an 8-byte boundary.
  std::vector<std::byte> parameters;
  const auto pass = [&](const auto& value) {
    const size_t at = parameters.size();
    parameters.resize(at + round_up(sizeof value, 8));
    std::memcpy(&parameters[at], &value, sizeof value);
  };
  pass(extent_of(op.extent, portable_width));
  for (const gpu::Argument& argument : op.arguments) {
    std::visit(
        [&]<typename Value>(const Value& value) {
          if constexpr (std::is_same_v<Value, gpu::Packed>) {
            pass(Table{.weights = on_device(*value).weights()});
          } else if constexpr (std::is_same_v<Value, Tensor>) {
            if (argument.type == "Table") return pass(Table{.view = view_of(value)});
            argument.type == "Pattern" ? pass(pattern_of(value)) : pass(view_of(value));
          } else if constexpr (std::is_same_v<Value, gpu::Workspace>) {
            pass(view_of(workspace));
          } else if constexpr (std::is_same_v<Value, int64_t>) {
            argument.type == "int" ? pass(narrow(value)) : pass(value);
          } else {
            pass(value);
          }
        },
        argument.value);
  }
  if (const gpu::Groups& groups = op.groups; groups.count > 0) {
    return plan.append(Module::elementwise, "portable_" + name,
                       {.blocks = groups.count,
                        .threads = groups.threads,
                        .shared_bytes = groups.shared_floats * 4},
                       parameters);
  }
  // Each part of a large pattern serves all its repeats while it is in the cache.
  constexpr int64_t max_layers = 65535;
  const int64_t blocks = one_thread_each(op.packets(portable_width)).blocks;
  const int64_t period = ceil_div(op.pattern_elements(), portable_width * plain_threads);
  const int64_t layers = std::clamp<int64_t>(period, 1, std::min(blocks, max_layers));
  plan.append(Module::elementwise, "portable_" + name,
              {.blocks = ceil_div(blocks, layers), .layers = layers}, parameters);
}

void lower(Plan& plan, const CacheWrite& op) { lower(plan, portable(op)); }

void lower(Plan& plan, const LogSpectrum& op) {
  const gpu::Launches launches = gpu::launches(op, {plain_threads, plan.features().shared_bytes});
  const Tensor notes =
      plan.scratch(DType::f32, {launches[0].get<gpu::Workspace>("bands").bytes / 4});
  for (const gpu::Launch& launch : launches) lower(plan, launch, notes);
}

Tensor staged(Plan& plan, const Tensor& tensor, DType type) {
  Tensor from = tensor;
  for (int axis = 0; axis < 2; ++axis) {
    if (from.strides[axis] == 0) from.shape[axis] = 1;
  }
  Tensor to =
      plan.scratch(type, {from.shape[0], from.shape[1], from.rows(), round_up(from.columns(), 8)})
          .slice(3, 0, from.columns());
  lower(plan, copying(from, to));
  return to.broadcast({tensor.shape.begin(), tensor.shape.end()});
}

void expand(Plan& plan, const DevicePanels& panels, int64_t first_row, const Tensor& to) {
  const ExpandParameters parameters{.weights = panels.weights(),
                                    .first_row = narrow(first_row),
                                    .rows = narrow(to.rows()),
                                    .columns = narrow(to.columns()),
                                    .out = pointer<uint16_t>(to)};
  plan.launch(Module::elementwise, "expand", one_thread_each(narrow(to.elements() / 8)),
              parameters);
}

void finish_product(Plan& plan, const Matmul& op, const Tensor& sums, int parts) {
  const FinishParameters parameters{.extent = extent_of(op.out.shape, 4),
                                    .sums = view_of(sums),
                                    .bias = view_of(op.bias),
                                    .add = view_of(op.add),
                                    .out = view_of(op.out),
                                    .parts = parts,
                                    .part_stride = sums.elements(),
                                    .activation = op.activation};
  plan.launch(Module::elementwise, "finish_product", one_thread_each(parameters.extent.packets),
              parameters);
}

}  // namespace harken::kernels::cuda
