// Launches of the operations that reduce along rows: norms and picks.
#include "core/layout.h"
#include "cuda/lower.h"

namespace harken::kernels::cuda {
namespace {

constexpr int64_t max_threads = 1024;

NormParameters parameters_of(const LayerNorm& op) {
  return {.x = view_of(op.x),
          .out = view_of(op.out),
          .norm = {pointer<float>(op.norm.gain), pointer<float>(op.norm.bias), op.norm.epsilon},
          .columns = narrow(op.x.columns())};
}

// The threads of a row that stays in registers; more than a block has where it cannot.
int64_t packet_threads(const LayerNorm& op, int vectors) {
  const bool packets = op.x.type == DType::f32 && op.x.columns() % 4 == 0 && is_aligned(op.x, 4) &&
                       is_aligned(op.out, 4) && is_aligned(op.norm.gain, 4) &&
                       is_aligned(op.norm.bias, 4);
  return packets ? round_up(ceil_div(op.x.columns() / 4, vectors), warp_size) : max_threads + 1;
}

void launch_few_rows(Plan& plan, const LayerNorm& op, const NormParameters& parameters) {
  plan.reads_early(*op.norm.gain.buffer);
  plan.reads_early(*op.norm.bias.buffer);
  plan.launch(Module::layer_norm, "layer_norm_few_rows",
              {.blocks = op.x.rows(), .threads = packet_threads(op, 1)}, parameters);
}

}  // namespace

void lower(Plan& plan, const LayerNorm& op) {
  if (op.x.rows() <= 4 * plan.features().processors && packet_threads(op, 1) <= max_threads) {
    return launch_few_rows(plan, op, parameters_of(op));
  }
  const int64_t threads = packet_threads(op, norm_vectors);
  if (threads > max_threads) return lower(plan, gpu::launches(op, {}).front());
  plan.launch(Module::layer_norm, "layer_norm_many_rows",
              {.blocks = op.x.rows(), .threads = threads}, parameters_of(op));
}

bool can_absorb(const LayerNorm& op, const Matmul& product) {
  return packet_threads(op, 1) <= max_threads && same_view(op.x, product.out) && product.add &&
         same_view(product.add, product.out) && product.activation == Activation::none &&
         has_simple_ending(product) && (!product.bias || is_aligned(product.bias, 4));
}

void lower_absorbing(Plan& plan, const LayerNorm& op, const Matmul& product, const Tensor& sums,
                     int parts) {
  NormParameters parameters = parameters_of(op);
  parameters.sums = pointer<float>(sums);
  parameters.bias = pointer<float>(product.bias);
  parameters.parts = parts;
  launch_few_rows(plan, op, parameters);
}

void lower(Plan& plan, const Pick& op) {
  const int64_t rows = op.scores.rows();
  const int64_t spans = std::max<int64_t>(ceil_div(op.scores.columns(), pick_span), 1);
  const auto words = [&](int64_t bytes_per_span) {
    return plan.scratch(DType::i32, {rows, spans, bytes_per_span / 4});
  };
  const PickParameters parameters{
      .scores = view_of(op.scores),
      .rules = pointer<PickRule>(op.rules),
      .masks = pointer<uint32_t>(op.masks),
      .out = pointer<int32_t>(op.out),
      .summaries = pointer<PickSummary>(words(sizeof(PickSummary))),
      .candidates = pointer<uint64_t>(words(sizeof(uint64_t) * 2 * op.k)),
      .rows = narrow(rows),
      .columns = narrow(op.scores.columns()),
      .spans = narrow(spans),
      .k = op.k};
  const int64_t warps = rows * spans > 4 * plan.features().processors ? 4 : 1;
  plan.launch(Module::pick, "pick_spans",
              {.blocks = ceil_div(rows * spans, warps), .threads = warps * warp_size}, parameters);
  plan.launch(Module::pick, "pick_rows", {.blocks = rows, .threads = warp_size}, parameters);
}

}  // namespace harken::kernels::cuda
