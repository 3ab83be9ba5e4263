// Products. The tensor-core kernels take aligned f16 operands that are contiguous along the depth,
// and a simple epilogue; anything else passes through the workspace on its way in or out.
#include "core/layout.h"
#include "cuda/lower.h"
#include "cuda/tiling.h"

namespace harken::kernels::cuda {
namespace {

constexpr const char* tiled_f32 = "tiled_f32";
constexpr const char* few_rows_f32 = "few_rows_f32";
constexpr int64_t max_streamed_rows = 32;
// Weights are decoded to f16 in bands of this many, which the product then finds in the L2 cache.
constexpr int64_t band_weights = int64_t{8} << 20;

ProductShape shape_of(const Matmul& op) {
  const auto& out = op.out.shape;
  return {.rows = narrow(out[2]),
          .columns = narrow(out[3]),
          .depth = narrow(op.a.columns()),
          .batches = narrow(out[0] * out[1]),
          .inner_batches = narrow(out[1])};
}

std::vector<Tiling> tilings_for(const Features& features, const Matmul& op) {
  ProductShape shape = shape_of(op);
  const bool rounded = rounding_of(op) != Rounding::none;
  if (rounded) shape.depth = narrow(rounded_pairs(shape.depth));
  return tilings(features, shape, static_cast<bool>(op.add), rounded);
}

// Of the kernel and of the variant.
std::string name_of(const Tile& tile, Rounding rounding) {
  constexpr std::array suffixes{"", "_int8", "_fp8"};
  return std::string(tile.name) + suffixes.at(static_cast<size_t>(rounding));
}

// What goes with operands that are levels.
struct Scales {
  Rounding rounding = Rounding::none;
  Tensor a, b;
};

// Tiled kernels handle sums in pairs, and store f16 in eights. They add f16 only in place and in
// f16, which rounds twice, and so only after rounded operands.
bool suits_tiles(Matmul op, Rounding rounding) {
  if (rounding != Rounding::none && op.out.type == DType::f16 && same_view(op.add, op.out))
    op.add = {};
  const auto paired = [&](const Tensor& tensor) {
    return !tensor || (is_aligned(tensor, 2) && op.out.columns() % 2 == 0);
  };
  return has_simple_ending(op) && paired(op.bias) && paired(op.add) &&
         (op.out.type == DType::f32 || (is_aligned(op.out, 8) && op.out.columns() % 8 == 0));
}

// The copy engine moves whole pieces of 16 bytes, and adds only in place.
bool suits_outboxes(const Matmul& op) {
  const int64_t piece = 16 / size_of(op.out.type);
  return (!op.add || same_view(op.add, op.out)) && is_aligned(op.out, piece) &&
         op.out.columns() % piece == 0;
}

Tensor as_operand(Plan& plan, const Tensor& tensor) {
  const bool ready = tensor.type == DType::f16 && is_aligned(tensor, 8) &&
                     (tensor.rows() == 1 || tensor.strides[2] >= tensor.columns());
  return ready ? tensor : staged(plan, tensor, DType::f16);
}

// `op.b` is [.., N, K] here, and the operands and the epilogue suit the kernel.
void launch_tiled(Plan& plan, const Matmul& op, const Tiling& tiling, const Scales& scales) {
  const Tile& tile = tiling.tile;
  const ProductShape shape = shape_of(op);
  check_pitches({op.a, op.b});
  TiledProductParameters parameters{
      .shape = shape,
      .a = view_of(op.a),
      .b = view_of(op.b),
      .ending = ending_of(op),
      .row_tiles = narrow(ceil_div(shape.rows, tile.rows * tiling.cluster)),
      .column_tiles = narrow(ceil_div(shape.columns, tile.columns)),
      .stages = tiling.stages,
      .cluster = tiling.cluster,
      .box_rows = std::min<int>(tile.rows, round_up(shape.rows, 8)),
      .rows_first = shape.rows < shape.columns,
      .a_scales = view_of(scales.a),
      .b_scales = pointer<float>(scales.b)};
  Grid grid{.blocks = narrow(int64_t{parameters.row_tiles} * parameters.column_tiles *
                             shape.batches * tiling.cluster),
            .threads = tile.threads,
            .shared_bytes = tiling.shared_bytes,
            .cluster = tiling.cluster};
  if (tile.hopper) {
    parameters.a_map = map_of(op.a, parameters.box_rows);
    parameters.b_map = map_of(op.b, tile.columns / tiling.cluster);
    const int64_t resident =
        std::min(plan.features().shared_bytes / tiling.shared_bytes, tile.resident);
    // f32 takes twice the boxes, which are worth waiting for only behind another tile's products.
    parameters.posts = tile.has_outboxes() && suits_outboxes(op) &&
                       (op.out.type == DType::f16 || grid.blocks > plan.features().processors);
    if (parameters.posts) parameters.out_map = map_of(op.out, outbox_rows, outbox_row_bytes);
    grid.blocks = std::min(
        grid.blocks, resident * (plan.features().processors / tiling.cluster * tiling.cluster));
  }
  plan.reads_early(*op.b.buffer);
  plan.launch(tile.hopper ? Module::matmul_sm90 : Module::matmul_mma,
              name_of(tile, scales.rounding), grid, parameters);
}

// A matrix as a batch of `splits` bands of its columns.
Tensor split_depth(const Tensor& matrix, int64_t splits) {
  return matrix.reshaped({matrix.rows(), splits, matrix.columns() / splits}).transposed(0, 1);
}

void lower_tiled(Plan& plan, const Matmul& op, const Tiling& tiling, const LayerNorm* next,
                 const Scales& scales = {}) {
  if (tiling.splits == 1 && suits_tiles(op, scales.rounding)) {
    launch_tiled(plan, op, tiling, scales);
    if (next != nullptr) lower(plan, *next);
    return;
  }
  const auto& shape = op.out.shape;
  const Tensor sums =
      plan.scratch(DType::f32, {shape[0], shape[1] * tiling.splits, shape[2], shape[3]});
  if (tiling.splits == 1) {
    launch_tiled(plan, {.a = op.a, .b = op.b, .out = sums}, tiling, scales);
  } else {
    launch_tiled(
        plan,
        {.a = split_depth(op.a, tiling.splits), .b = split_depth(op.b, tiling.splits), .out = sums},
        tiling, scales);
  }
  if (next != nullptr) return lower_absorbing(plan, *next, op, sums, tiling.splits);
  finish_product(plan, op, sums.slice(1, 0, shape[1]), tiling.splits);
}

void lower_expanded(Plan& plan, const Matmul& op, const Tiling& tiling, const LayerNorm* next) {
  const int64_t columns = op.out.columns();
  const int64_t depth = round_up(op.a.columns(), 8);
  const int64_t band = std::min(columns, std::max<int64_t>(band_weights / depth / 256, 1) * 256);
  const Tensor expanded = plan.scratch(DType::f16, {band, depth});
  for (int64_t first = 0; first < columns; first += band) {
    const int64_t count = std::min(band, columns - first);
    Matmul part = op;
    for (Tensor* tensor : {&part.bias, &part.add, &part.out}) {
      if (*tensor) *tensor = tensor->slice(-1, first, count);
    }
    expand(plan, on_device(*op.weights), first, expanded.slice(0, 0, count));
    part.b = expanded.slice(0, 0, count).slice(1, 0, op.a.columns());
    lower_tiled(plan, part, tiling, band == columns ? next : nullptr);
  }
  if (next != nullptr && band < columns) lower(plan, *next);
}

void lower_plain(Plan& plan, const Matmul& op, bool streaming) {
  const ProductShape shape = shape_of(op);
  const Tensor a = streaming && !is_aligned(op.a, 8) ? staged(plan, op.a, op.a.type) : op.a;
  const PlainProductParameters parameters{
      .shape = shape,
      .a = view_of(a),
      .b = view_of(op.b),
      .weights = op.weights ? on_device(*op.weights).weights() : Weights{},
      .bias = view_of(op.bias),
      .add = view_of(op.add),
      .out = view_of(op.out),
      .activation = op.activation};
  const Grid grid = streaming ? Grid{.blocks = ceil_div(shape.columns, plain_threads / warp_size),
                                     .layers = ceil_div(shape.rows, plain_rows)}
                              : Grid{.blocks = ceil_div(shape.rows, plain_tile) *
                                               ceil_div(shape.columns, plain_tile) * shape.batches};
  plan.launch(Module::matmul_plain, streaming ? few_rows_f32 : tiled_f32, grid, parameters);
}

}  // namespace

bool has_simple_ending(const Matmul& op) {
  const auto f32_rows = [](const Tensor& tensor) {
    return !tensor || (tensor.type == DType::f32 && is_aligned(tensor, 1));
  };
  return f32_rows(op.bias) && f32_rows(op.add) && is_aligned(op.out, 1) &&
         (!op.bias || op.bias.rows() == 1 || op.bias.strides[2] == 0);
}

Ending ending_of(const Matmul& op) {
  return {.bias = view_of(op.bias),
          .add = view_of(op.add),
          .out = view_of(op.out),
          .activation = op.activation,
          .paired = is_aligned(op.out, 2) && op.out.columns() % 2 == 0,
          .accumulate = op.add && same_view(op.add, op.out)};
}

std::vector<Variant> product_variants(const Features& features, const Matmul& op) {
  const ProductShape shape = shape_of(op);
  if (const Rounding to = rounding_of(op); to != Rounding::none) {
    std::vector<Variant> variants;
    for (const Tiling& tiling : tilings_for(features, op)) {
      if (to == Rounding::fp8 && !tiling.tile.hopper) continue;
      variants.push_back(
          {name_of(tiling.tile, to), to == Rounding::fp8 ? Precision::fp8 : Precision::int8});
    }
    return variants;
  }
  std::vector<Variant> exact{{tiled_f32}};
  if (shape.depth == 0) return exact;
  if (op.weights && shape.batches == 1 && shape.rows <= max_streamed_rows && shape.depth % 8 == 0) {
    exact.insert(exact.begin(), {few_rows_f32});
  }
  std::vector<Variant> rounding;
  for (const Tiling& tiling : tilings_for(features, op))
    rounding.push_back({tiling.tile.name, Precision::f16});
  if (can_run_few_rows(features, op)) {
    rounding.insert(prefers_few_rows(features, op) ? rounding.begin() : rounding.end(),
                    {few_rows_variant, Precision::f16});
  }
  if (can_run_nibbles(features, op)) {
    rounding.insert(prefers_nibbles(features, op) ? rounding.begin() : rounding.end(),
                    {nibbles_variant, Precision::f16});
  }
  if (can_run_resident(features, op))
    rounding.insert(rounding.begin(), {resident_variant, Precision::f16});
  // An f32 operand is rounded only on request.
  const bool wide_b =
      op.weights ? op.weights->format().format == WeightFormat::f32 : op.b.type == DType::f32;
  rounding.insert(op.a.type == DType::f32 || wide_b ? rounding.begin() : rounding.end(),
                  exact.begin(), exact.end());
  return rounding;
}

void lower_rounded(Plan& plan, const Matmul& op, const std::string& variant,
                   const LayerNorm* norm) {
  const Rounding rounding = rounding_of(op);
  const RoundedRows a =
      norm != nullptr ? rounded(plan, *norm, rounding) : rounded(plan, op.a, rounding);
  const RoundedRows& b = static_cast<const RoundedPanels&>(*op.weights).rows();
  Matmul ready = op;
  ready.a = a.levels;
  ready.b = b.levels;
  for (const Tiling& tiling : tilings_for(plan.features(), op)) {
    if (variant == name_of(tiling.tile, rounding))
      lower_tiled(plan, ready, tiling, nullptr, {rounding, a.scales, b.scales});
  }
}

void lower(Plan& plan, const Matmul& op, const std::string& variant, const LayerNorm* next) {
  for (const Tiling& tiling : tilings_for(plan.features(), op)) {
    if (variant != tiling.tile.name) continue;
    Matmul ready = op;
    ready.a = as_operand(plan, op.a);
    if (op.weights && op.weights->format().format != WeightFormat::f16)
      return lower_expanded(plan, ready, tiling, next);
    ready.b = op.weights ? on_device(*op.weights).tensor() : as_operand(plan, op.b.transposed());
    return lower_tiled(plan, ready, tiling, next);
  }
  if (variant == nibbles_variant) {
    lower_nibbles(plan, op);
  } else {
    lower_plain(plan, op, variant == few_rows_f32);
  }
  if (next != nullptr) lower(plan, *next);
}

}  // namespace harken::kernels::cuda
