// Launches the product kernels, alone or fused with their neighbours.
#include <algorithm>

#include "core/fusion.h"
#include "vulkan/kernels.h"
#include "vulkan/matmul_tiles.h"
#include "vulkan/panels.h"
#include "vulkan/rounded.h"

namespace harken::kernels::vulkan {
namespace {

Tile tile_named(const Capabilities& can, const Matmul& op, const std::string& name) {
  const std::vector<Tile> tiles = tiles_for(can, op);
  return *std::ranges::find(tiles, name, &Tile::name);
}

// What product.glsl needs in all its forms, but for `a`.
Launch launch_product(const Capabilities& can, const Matmul& op, const Tile& tile, Shader shader) {
  const bool rounded = is_rounded(op);
  const int64_t depth = rounded ? round_up(op.a.columns(), turned_run) / 2 : op.a.columns();
  Launch launch(shader, tile.threads, tile.groups(op), tile.on_units() ? can.units->subgroup : 0);
  if (rounded) {
    const int64_t rows = op.weights->format().rows;
    bind_weights(launch, static_cast<const RoundedPanels&>(*op.weights).words());
    launch.set_words("b_matrix", {0, rows, scales_word(rows, op.a.columns())});
  } else {
    launch.set_words("b_matrix", op.weights ? bind_weights(launch, *op.weights)
                                            : bind_weights(launch, op.b.transposed()));
  }
  launch.reads("bias", op.bias).reads("add", op.add).writes("result", op.out);
  launch.set({{"M", op.out.rows()}, {"N", op.out.columns()}, {"K", depth}});
  launch.set({{"ACTIVATION", op.activation}, {"WHOLE_STEPS", depth > 0 && depth % tile.step == 0}});
  if (tile.on_units()) launch.set({{"BIAS_REPEATS", op.bias.strides[2] == 0}});
  return launch.set(tile.constants);
}

// Rounds `a` to bytes in the workspace, and has `product` read it there.
Launches round_and_multiply(const Matmul& op, Launch product) {
  const auto& shape = op.a.shape;
  const int64_t rows = shape[0] * shape[1] * shape[2];
  const size_t bytes = rounded_bytes(op.a);
  constexpr uint32_t threads = 128;
  Launch rounding(Shader::round_rows, threads,
                  ceil_div(rows, threads / 8) * ceil_div(shape[3], 4 * panel_width));
  rounding.reads("from", op.a).workspace("rounded", Binding::Kind::partials, bytes);
  rounding.set_words("shape", {shape.begin(), shape.end()});
  rounding.set({{"NIBBLES", op.weights->format().format == WeightFormat::int4}});

  product.workspace("a", Binding::Kind::partials, bytes);
  product.set_words("a_matrix", {0, rows, (bytes / 16) - 1});
  return {rounding, product.set_words("a_batch", {shape[1] * shape[2], shape[2]})};
}

// `x` is what `op` multiplies, but for `norm`.
Launches turn_and_multiply(const Capabilities& can, const Matmul& op, const Tile& tile,
                           const Tensor& x, const Norm& norm) {
  const auto& shape = x.shape;
  const int64_t rows = shape[0] * shape[1] * shape[2];
  Launch product = launch_product(can, op, tile, tile.shader);
  product.set({{"inner_batches", op.out.shape[1]}});
  product.workspace("a", Binding::Kind::partials, turned_bytes(rows, shape[3]));
  product.set_words("a_matrix", {0, rows, scales_word(rows, shape[3])});
  product.set_words("a_batch", {op.a.shape[1] * op.a.rows(), op.a.rows()});
  return {round_inputs(can, x, norm), product};
}

Shader fused_form(Shader shader) {
  if (shader == Shader::matmul_coopmat) return Shader::matmul_coopmat_fused;
  return shader == Shader::matmul_streamed ? Shader::matmul_streamed_fused
                                           : Shader::matmul_streamed_dots_fused;
}

// In one kernel, no step may write what another of them touches, but for the links between them.
bool untouched(const Tensor& written, std::initializer_list<Tensor> others) {
  return std::ranges::none_of(others, [&](const Tensor& other) { return overlap(written, other); });
}

// What a fused kernel declares for its norm, beside its other shared memory.
constexpr uint32_t norm_bytes_per_row = 64;

bool has_room_for_norm(const Capabilities& can, const Tile& tile, const Matmul& op) {
  // Every work-group measures the rows anew, which pays only while both are few.
  if (tile.on_units()) {
    return op.out.rows() <= 16 && tile.groups(op) <= can.cores && tile.threads % tile.rows == 0;
  }
  // The rows wait in registers, and then in shared memory.
  const int64_t columns = op.a.columns();
  const int64_t bytes =
      (tile.rows * (((columns + tile.columns) * 4) + norm_bytes_per_row)) + tile.rounded_bytes;
  return columns <= 16 * int64_t{tile.threads} && bytes <= can.shared_bytes;
}

bool absorbs(const Capabilities& can, const Tile& tile, const LayerNorm& norm, const Matmul& op) {
  return same_view(norm.out, op.a) && op.a.columns() % panel_width == 0 &&
         has_room_for_norm(can, tile, op) && untouched(norm.out, {op.bias, op.add}) &&
         untouched(op.out, {norm.x, norm.norm.gain, norm.norm.bias});
}

bool absorbs(const Matmul& op, const CacheWrite& write, const LayerNorm& norm) {
  const auto apart = [&](const Tensor& cache) {
    return untouched(cache,
                     {op.a, op.bias, op.add, op.out, norm.x, norm.norm.gain, norm.norm.bias});
  };
  return is_aligned(op.out) && column_within(write.k, op.out) && column_within(write.v, op.out) &&
         apart(write.cache.keys) && apart(write.cache.values) && untouched(op.out, {write.cells});
}

// An absent norm or write has no tensors.
Launch launch_fused(const Capabilities& can, Matmul op, const Tile& tile, const LayerNorm& norm,
                    const CacheWrite& write) {
  if (norm.x) op.a = norm.x;
  Launch launch = launch_product(can, op, tile, fused_form(tile.shader));
  launch.reads("a", op.a).reads("gain", norm.norm.gain).reads("shift", norm.norm.bias);
  launch.reads("cells", write.cells)
      .writes("keys", write.cache.keys)
      .writes("values", write.cache.values);
  if (!tile.on_units()) launch.set({{"NORM_QUADS", norm.x ? op.a.columns() / 4 : 0}});
  return launch.set({{"epsilon", norm.norm.epsilon},
                     {"key_column", write.k.offset - op.out.offset},
                     {"value_column", write.v.offset - op.out.offset},
                     {"cache_width", write.k.columns()}});
}

}  // namespace

std::vector<Variant> variants(const Capabilities& can, const Matmul& op) {
  std::vector<Variant> all;
  for (const Tile& tile : tiles_for(can, op)) all.push_back({tile.name, tile.precision()});
  return all;
}

Launches plan(const Capabilities& can, const Matmul& op, const std::string& variant) {
  const Tile tile = tile_named(can, op, variant);
  if (is_rounded(op)) return turn_and_multiply(can, op, tile, op.a, {});
  Launch launch = launch_product(can, op, tile, tile.shader);
  launch.set({{"inner_batches", op.out.shape[1]}});
  if (tile.shader == Shader::matmul_dots) return round_and_multiply(op, launch);
  return {launch.reads("a", op.a)};
}

std::optional<Stage> fuse(const Capabilities& can, std::span<const Step> steps) {
  const auto* norm = steps[0].feeds_only_next ? step_as<LayerNorm>(steps, 0) : nullptr;
  const size_t at = norm != nullptr ? 1 : 0;
  const auto* op = step_as<Matmul>(steps, at);
  const auto* write = step_as<CacheWrite>(steps, at + 1);
  if (op != nullptr && is_rounded(*op)) {
    // A norm sees its tensors as plain rows, whatever batches the product has.
    if (norm == nullptr || !op->a.is_dense() || op->a.elements() != norm->out.elements() ||
        !same_view(norm->out, op->a.reshaped(norm->out.sizes()))) {
      return std::nullopt;
    }
    const Tile tile = tile_named(can, *op, steps[1].variant);
    return Stage{.steps = 2, .launches = turn_and_multiply(can, *op, tile, norm->x, norm->norm)};
  }
  if (can.bindings < fused_bindings || op == nullptr || (norm == nullptr && write == nullptr) ||
      !op->weights || op->out.shape[0] * op->out.shape[1] > 1) {
    return std::nullopt;
  }
  const Tile tile = tile_named(can, *op, steps[at].variant);
  if ((!tile.streams() && !tile.on_units()) ||
      tile.shared_bytes + (tile.rows * norm_bytes_per_row) > can.shared_bytes ||
      (norm != nullptr && !absorbs(can, tile, *norm, *op))) {
    return std::nullopt;
  }
  const LayerNorm before = norm != nullptr ? *norm : LayerNorm{};
  const bool caches = write != nullptr && absorbs(*op, *write, before);
  if (norm == nullptr && !caches) return std::nullopt;
  return Stage{.steps = at + (caches ? 2 : 1),
               .launches = {launch_fused(can, *op, tile, before, caches ? *write : CacheWrite{})}};
}

}  // namespace harken::kernels::vulkan
