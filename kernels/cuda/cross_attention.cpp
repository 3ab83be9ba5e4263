// Launches of cross-attention, in both forms of a Memory.
#include "core/system.h"
#include "cuda/lower.h"

namespace harken::kernels::cuda {
namespace {

constexpr const char* shared_pass = "cross_mma";
constexpr const char* shared_levels = "cross_int8";
constexpr const char* row_by_row = "cross_f32";

constexpr int max_parts = 32;

Parts parts_in_workspace(Plan& plan, int64_t count, int64_t items, const Tensor& values) {
  return {.values = pointer<uint16_t>(values),
          .log_sums = pointer<float>(plan.scratch(DType::f32, {count, items})),
          .count = narrow(count),
          .items = narrow(items)};
}

// `out` is rows of `heads` items.
void merge(Plan& plan, const Parts& parts, const Tensor& out, int64_t heads) {
  const MergeParameters parameters{.parts = parts,
                                   .out = view_of(out),
                                   .heads = narrow(heads),
                                   .width = narrow(out.columns() / heads)};
  plan.launch(Module::cross_attention, "merge_attention", one_thread_each(out.elements() / 4),
              parameters);
}

Parts lower_cached(Plan& plan, const CrossAttention& op, const Matmul* reader) {
  const Features& features = plan.features();
  const int64_t rows = op.q.rows(), heads = op.q.columns() / head_size,
                frames = op.memory->spec.frames;
  const int64_t run = std::min(op.run, cross_rows);
  const int64_t passes = ceil_div(rows, run) * heads;
  // Frames are split until every multiprocessor has a block, but no further than a load for each
  // warp.
  const int64_t warps = passes > 2 * features.processors ? 4 : cross_max_warps;
  const int64_t wanted = std::clamp<int64_t>(features.processors / passes, 1, max_parts);
  const int64_t part_frames = round_up(ceil_div(frames, wanted), warps * cross_keys);
  const int64_t count = ceil_div(frames, part_frames);

  const Tensor& keys = op.memory->keys[op.layer];
  const Tensor& values = op.memory->values[op.layer];
  CrossParameters parameters{.q = view_of(op.q),
                             .out = view_of(op.out),
                             .keys = pointer<void>(keys),
                             .values = pointer<void>(values),
                             .key_peaks = pointer<uint16_t>(op.memory->key_peaks[op.layer]),
                             .value_peaks = pointer<uint16_t>(op.memory->value_peaks[op.layer]),
                             .slots = pointer<int32_t>(op.slots),
                             .rows = narrow(rows),
                             .heads = narrow(heads),
                             .frames = narrow(frames),
                             .run = narrow(run),
                             .part_frames = narrow(part_frames)};
  if (count > 1) {
    parameters.parts = parts_in_workspace(plan, count, rows * heads,
                                          plan.scratch(DType::f16, {count, op.out.elements()}));
  }
  // Peaks are written together with their levels.
  for (const Tensor* early : {&keys, &values, &op.slots}) plan.reads_early(*early->buffer);
  plan.launch(Module::cross_attention,
              op.memory->spec.rounded ? "cross_attention_int8" : "cross_attention",
              {.blocks = passes,
               .layers = count,
               .threads = warps * warp_size,
               .shared_bytes = warps * cross_warp_floats * 4},
              parameters);
  if (count == 1) return {};
  if (reader != nullptr && can_run_resident(features, *reader, {.parts = parameters.parts}))
    return parameters.parts;
  merge(plan, parameters.parts, op.out, heads);
  return {};
}

// The kernel of a rounded cache takes and gives only f16.
void lower_through_halves(Plan& plan, const CrossAttention& op) {
  CrossAttention halves = op;
  halves.q = staged(plan, op.q, DType::f16).select(0, 0).select(0, 0);
  halves.out = plan.scratch(DType::f16, op.out.sizes());
  lower_cached(plan, halves, nullptr);
  lower(plan, copying(halves.out, op.out));
}

struct FoldedLayout {
  int most_heads, warps, frames, stages, shared_bytes;
  bool rounded;

  // The ring must hold two stages, and in the end the results as well.
  [[nodiscard]] bool fits() const { return stages * frames >= (rounded ? 4 : 2) * folded_slab; }
  [[nodiscard]] std::string kernel() const {
    return "folded_attention_" + std::to_string(most_heads) +
           (rounded ? "_int8_" + std::to_string(frames) : "");
  }
};

FoldedLayout folded_layout(const Features& features, int64_t width, bool rounded, int slabs) {
  const int padded_heads = narrow(round_up(width / head_size, 8));
  FoldedLayout layout{.most_heads = std::min(padded_heads, folded_max_heads),
                      .warps = narrow(width / folded_columns),
                      .frames = slabs * folded_slab,
                      .rounded = rounded};
  const int score_bytes = layout.most_heads / 2 * layout.frames * folded_max_heads * 4;
  const int fixed = score_bytes + (padded_heads * (4 + (folded_weight_pitch(layout.frames) * 2)));
  // The largest stages have rows of a fixed length, which spares the kernel its address sums.
  const int row_width = slabs > 1 ? layout.most_heads * head_size : narrow(width);
  const int stage_bytes = layout.frames * folded_row_bytes(row_width, rounded);
  // More than three full stages are no faster on an H100.
  layout.stages =
      std::min((features.shared_bytes - fixed) / stage_bytes, rounded && slabs == 1 ? 4 : 3);
  layout.shared_bytes = fixed + (layout.stages * stage_bytes);
  return layout;
}

FoldedLayout folded_layout(const Features& features, const MemorySpec& spec) {
  const int64_t width = spec.layers.front().key.columns;
  const FoldedLayout best =
      folded_layout(features, width, spec.rounded, spec.rounded && !masked("slabs") ? 2 : 1);
  return best.fits() ? best : folded_layout(features, width, spec.rounded, 1);
}

// The frames in each part that make the last wave of blocks end soonest.
int64_t folded_part_frames(const Features& features, const FoldedLayout& layout, int64_t rows,
                           int64_t frames) {
  // What a block's start and end and the merging cost, in frames; fitted on an H100.
  const int64_t block_cost = layout.rounded ? 160 : 80, merge_cost = layout.rounded ? 100 : 50;
  const int64_t resident =
      std::max(std::min(features.shared_bytes / layout.shared_bytes, 12 / layout.warps), 1);
  int64_t best = frames, best_cost = INT64_MAX;
  for (int parts = 1; parts <= max_parts; ++parts) {
    const int64_t length = round_up(ceil_div(frames, parts), layout.frames);
    const int64_t waves = ceil_div(rows * ceil_div(frames, length), features.processors * resident);
    const int64_t cost = (waves * (length + block_cost)) + (parts > 1 ? merge_cost : 0);
    if (cost < best_cost) std::tie(best, best_cost) = std::pair(length, cost);
  }
  return best;
}

// [rows, heads * n] as [heads, rows, n].
Tensor by_head(const Tensor& tensor, int64_t heads) {
  return tensor.reshaped({tensor.rows(), heads, tensor.columns() / heads}).transposed(0, 1);
}

void multiply_on_tensor_cores(Plan& plan, const Matmul& op) {
  for (const Variant& variant : product_variants(plan.features(), op)) {
    if (variant.precision == Precision::f16) return lower(plan, op, variant.name);
  }
}

// Projects each head's query to the sequence's width, attends, and projects the results back.
void lower_folded(Plan& plan, const CrossAttention& op) {
  const MemoryState& memory = *op.memory;
  const auto& folding = static_cast<const DeviceFolding&>(*memory.foldings[op.layer]);
  const int64_t rows = op.q.rows(), width = op.q.columns(), heads = width / head_size;
  const FoldedLayout layout = folded_layout(plan.features(), memory.spec);
  const int64_t part_frames = folded_part_frames(plan.features(), layout, rows, memory.spec.frames);
  const int64_t count = ceil_div(memory.spec.frames, part_frames);

  const Tensor queries = plan.scratch(DType::f16, {rows, heads * width});
  multiply_on_tensor_cores(plan, {.a = by_head(op.q, heads),
                                  .b = by_head(folding.keys, heads).transposed(),
                                  .out = by_head(queries, heads)});

  // A block has read its queries by the time it writes, so a sole part can take their place.
  const Tensor values =
      count == 1 ? queries : plan.scratch(DType::f16, {count, queries.elements()});
  const Tensor row_bias = plan.scratch(DType::f32, {rows, width});
  const FoldedParameters parameters{
      .queries = pointer<uint16_t>(queries),
      .sequences = pointer<uint8_t>(memory.sequences),
      .peaks = pointer<uint16_t>(memory.sequence_peaks),
      .slots = pointer<int32_t>(op.slots),
      .parts = parts_in_workspace(plan, count, rows * heads, values),
      .bias = pointer<float>(memory.spec.layers[op.layer].value_bias),
      .row_bias = pointer<float>(row_bias),
      .heads = narrow(heads),
      .frames = narrow(memory.spec.frames),
      .part_frames = narrow(part_frames),
      .stages = layout.stages,
      .streaming = op.run == 1 && rows * memory.spec.frames * width > plan.features().cache_bytes};
  plan.reads_early(*memory.sequences.buffer);
  plan.reads_early(*op.slots.buffer);
  plan.launch(Module::folded_attention, layout.kernel(),
              {.blocks = rows,
               .layers = count,
               .threads = layout.warps * warp_size,
               .shared_bytes = layout.shared_bytes},
              parameters);
  if (count > 1) merge(plan, parameters.parts, queries, heads);

  multiply_on_tensor_cores(plan,
                           {.a = by_head(queries, heads),
                            .b = folding.values.reshaped({heads, head_size, width}).transposed(),
                            .add = by_head(row_bias, heads),
                            .out = by_head(op.out, heads)});
}

}  // namespace

std::vector<Variant> cross_variants(const CrossAttention& op) {
  const MemorySpec& spec = op.memory->spec;
  const bool folded = spec.form == MemoryForm::folded;
  if (spec.rounded) return {{folded ? "cross_folded_int8" : shared_levels, Precision::int8}};
  if (folded) return {{"cross_folded", Precision::f16}};
  if (spec.type == DType::f32 || op.q.type == DType::f32) return {{row_by_row}};
  return {{shared_pass, Precision::f16}, {row_by_row}};
}

Parts lower(Plan& plan, const CrossAttention& op, const std::string& variant,
            const Matmul* reader) {
  if (variant == shared_pass || (variant == shared_levels && op.q.type == DType::f16))
    return lower_cached(plan, op, reader);
  const MemoryState& memory = *op.memory;
  if (variant == row_by_row) {
    plan.reads_early(*op.slots.buffer);
    attend_rows(plan, op.q, op.out, {memory.keys[op.layer], memory.values[op.layer]},
                {.slots = pointer<int32_t>(op.slots), .frames = narrow(memory.spec.frames)});
  } else if (variant == shared_levels) {
    lower_through_halves(plan, op);
  } else {
    lower_folded(plan, op);
  }
  return {};
}

bool can_fold(const Features& features, const MemorySpec& spec) {
  const int64_t width = spec.layers.front().key.columns;
  return features.folding && spec.type == DType::f16 && width % folded_columns == 0 &&
         width <= folded_max_heads * head_size && spec.frames * width < (int64_t{1} << 30) &&
         folded_layout(features, spec).fits();
}

std::shared_ptr<DeviceFolding> fold(Plan& plan, const MemoryLayer& layer) {
  const int64_t width = layer.key.columns;
  auto folding = std::make_shared<DeviceFolding>();
  const auto allocate = [&] {
    const size_t bytes = width * width * size_of(DType::f16);
    folding->own_bytes += bytes;
    return Tensor::over(std::make_shared<DeviceBuffer>(plan.workspace()->gpu(), bytes), DType::f16,
                        {width, width});
  };
  const auto decode = [&](const PackedMatrix& matrix, const Tensor& to) {
    int64_t first = 0;
    for (const auto& band : matrix.bands) {
      expand(plan, on_device(*band), 0, to.slice(0, first, band->format().rows));
      first += band->format().rows;
    }
    return to;
  };
  folding->keys = allocate();
  lower(plan, copying(decode(layer.key, plan.scratch(DType::f16, {width, width})).transposed(),
                      folding->keys));
  const bool usable = layer.value.format == WeightFormat::f16 && layer.value.bands.size() == 1;
  folding->values =
      usable ? on_device(*layer.value.bands[0]).tensor() : decode(layer.value, allocate());
  return folding;
}

}  // namespace harken::kernels::cuda
