// Launches of attention within a clip, and of attention to a cache of cells.
#include "cuda/lower.h"

namespace harken::kernels::cuda {
namespace {

struct AttentionKernel {
  const char* name;
  Module module;
  int queries, threads;
};

constexpr AttentionKernel wide{"attention_wgmma_192", Module::attention_sm90, 192, 512};
constexpr AttentionKernel slim{"attention_wgmma_128", Module::attention_sm90, 128, 384};
constexpr AttentionKernel general{"attention_mma", Module::attention_mma, 128, 128};
constexpr AttentionKernel plain{"attention_f32", Module::attention_plain, plain_tile,
                                plain_threads};
constexpr AttentionKernel relative{"relative_attention_mma", Module::relative_attention,
                                   relative_tile, 128};

int64_t jobs_of(const Attention& op, const AttentionKernel& kernel) {
  return op.q.shape[1] * (op.q.columns() / head_size) * ceil_div(op.q.rows(), kernel.queries);
}

// The copy engine cannot repeat a row or a clip.
bool suits_copy_engine(const Tensor& tensor) {
  return (tensor.rows() == 1 || tensor.strides[2] >= tensor.columns()) &&
         (tensor.shape[1] == 1 || tensor.strides[1] > 0);
}

}  // namespace

std::vector<Variant> attention_variants(const Features& features, const Attention& op) {
  if (op.q.type == DType::f32) return {{plain.name}};
  std::vector<Variant> variants;
  if (features.hopper && suits_copy_engine(op.q) && suits_copy_engine(op.k) &&
      suits_copy_engine(op.v)) {
    const auto waves = [&](const AttentionKernel& kernel) {
      return ceil_div(jobs_of(op, kernel), features.processors);
    };
    variants = {{wide.name, Precision::f16}, {slim.name, Precision::f16}};
    // On an H100 a slim job takes three quarters of the time of a wide one.
    if (3 * waves(slim) < 4 * waves(wide)) std::swap(variants[0], variants[1]);
  }
  variants.push_back({general.name, Precision::f16});
  variants.push_back({plain.name});
  return variants;
}

void lower(Plan& plan, const Attention& op, const std::string& variant) {
  AttentionKernel kernel = plain;
  for (const AttentionKernel& other : {wide, slim, general}) {
    if (variant == other.name) kernel = other;
  }
  check_pitches({op.q, op.k, op.v});
  AttentionParameters parameters{.q = view_of(op.q),
                                 .k = view_of(op.k),
                                 .v = view_of(op.v),
                                 .out = view_of(op.out),
                                 .clips = narrow(op.q.shape[1]),
                                 .heads = narrow(op.q.columns() / head_size),
                                 .queries = narrow(op.q.rows()),
                                 .keys = narrow(op.k.rows()),
                                 .query_tiles = narrow(ceil_div(op.q.rows(), kernel.queries))};
  Grid grid{.blocks = narrow(jobs_of(op, kernel)), .threads = kernel.threads};
  if (kernel.module == Module::attention_sm90) {
    parameters.q_map = map_of(op.q, kernel.queries);
    parameters.k_map = map_of(op.k, flash_keys);
    parameters.v_map = map_of(op.v, flash_keys);
    constexpr int spare_bytes = 1024 + 256;  // Alignment and barriers.
    grid.shared_bytes =
        (2 * (kernel.queries + (flash_stages * flash_keys)) * head_size * 2) + spare_bytes;
    grid.blocks = std::min<int64_t>(grid.blocks, plan.features().processors);
  }
  plan.launch(kernel.module, kernel.name, grid, parameters);
}

std::vector<Variant> relative_variants(const RelativeAttention& op) {
  if (op.qkv.type == DType::f32 || op.positions.type == DType::f32 || op.out.type == DType::f32)
    return {{"plain"}};
  return {{relative.name, Precision::f16}, {"plain"}};
}

void lower(Plan& plan, const RelativeAttention& op, const std::string& variant) {
  if (variant != relative.name) {
    lower(plan, gpu::launches(op, {plain_threads, plan.features().shared_bytes}).front());
    return;
  }
  plan.launch(relative.module, relative.name,
              {.blocks = ceil_div(op.out.rows(), relative.queries) * op.heads,
               .threads = relative.threads,
               .shared_bytes = int64_t{4} * relative_tile * widest_relative_head * 2},
              RelativeAttentionParameters{.qkv = view_of(op.qkv),
                                          .positions = view_of(op.positions),
                                          .out = view_of(op.out),
                                          .biases = pointer<float>(op.biases),
                                          .bounds = pointer<int32_t>(op.bounds),
                                          .rows = narrow(op.out.rows()),
                                          .width = narrow(op.out.columns()),
                                          .head = narrow(op.head()),
                                          .reach = narrow(op.reach())});
}

void attend_rows(Plan& plan, const Tensor& q, const Tensor& out, const Cache& cache,
                 RowAttentionParameters parameters) {
  parameters.q = view_of(q);
  parameters.out = view_of(out);
  parameters.keys = pointer<void>(cache.keys);
  parameters.values = pointer<void>(cache.values);
  parameters.heads = narrow(q.columns() / head_size);
  // Few rows want a short wait, and many want no warp idle.
  const int64_t blocks = q.rows() * parameters.heads;
  const int64_t warps =
      std::clamp<int64_t>(int64_t{plan.features().processors} * 16 / blocks, 1, 8);
  plan.launch(Module::attention_plain,
              cache.keys.type == DType::f16 ? "attend_row_f16" : "attend_row_f32",
              {.blocks = blocks, .threads = warps * warp_size}, parameters);
}

void lower(Plan& plan, const SelfAttention& op) {
  const CacheTable& table = op.table;
  for (const Tensor* early : {&table.table, &table.starts, &table.positions})
    plan.reads_early(*early->buffer);
  attend_rows(plan, op.q, op.out, op.cache,
              {.table = pointer<int32_t>(table.table),
               .starts = pointer<int32_t>(table.starts),
               .positions = pointer<int32_t>(table.positions)});
}

}  // namespace harken::kernels::cuda
