// From operations to launches. Each `lower` appends the launches of one operation to a plan.
#pragma once

#include "cuda/panels.h"
#include "cuda/plan.h"
#include "gpu/launches.h"

namespace harken::kernels::cuda {

std::vector<Variant> variants_of(const Features& features, const Operation& operation);
// Lowers a whole program, fusing neighbours where it can.
void lower(Plan& plan, std::span<const Step> steps);

// elementwise.cpp
// `workspace` is for a kernel that takes one.
void lower(Plan& plan, const gpu::Launch& op, const Tensor& workspace = {});
void lower(Plan& plan, const LogSpectrum& op);
void lower(Plan& plan, const CacheWrite& op);
// A dense copy, but for rows padded to a multiple of 8. Broadcast outer axes stay broadcast.
Tensor staged(Plan& plan, const Tensor& tensor, DType type);
// Decodes rows of weights into `to`, which is dense f16 with a multiple of 8 columns.
void expand(Plan& plan, const DevicePanels& panels, int64_t first_row, const Tensor& to);
// Applies the epilogue of `op` to the total of `parts` dense tensors, of which `sums` is the first.
void finish_product(Plan& plan, const Matmul& op, const Tensor& sums, int parts);

// reductions.cpp
void lower(Plan& plan, const Pick& op);
void lower(Plan& plan, const LayerNorm& op);
// Whether the norm can take over the end of `product`, which then need not be written first.
bool can_absorb(const LayerNorm& op, const Matmul& product);
void lower_absorbing(Plan& plan, const LayerNorm& op, const Matmul& product, const Tensor& sums,
                     int parts);

// matmul.cpp
std::vector<Variant> product_variants(const Features& features, const Matmul& op);
// `next`, when given, is lowered too.
void lower(Plan& plan, const Matmul& op, const std::string& variant,
           const LayerNorm* next = nullptr);
// With RoundedPanels. `norm`, when given, makes the input on the way.
void lower_rounded(Plan& plan, const Matmul& op, const std::string& variant, const LayerNorm* norm);
// The epilogue in the form that tensor-core kernels take, if it has that form.
bool has_simple_ending(const Matmul& op);
Ending ending_of(const Matmul& op);

// rounding.cpp
bool can_round(int64_t columns);
bool can_round(const LayerNorm& op);
// These two leave their results in the workspace.
RoundedRows rounded(Plan& plan, const Tensor& x, Rounding rounding);
RoundedRows rounded(Plan& plan, const LayerNorm& op, Rounding rounding);
void round_weights(Plan& plan, const DevicePanels& from, const RoundedPanels& to);
void lower(Plan& plan, const Recode& op);

// matmul_few_rows.cpp
inline constexpr const char* few_rows_variant = "few_rows_mma";
bool can_run_few_rows(const Features& features, const Matmul& op);
bool prefers_few_rows(const Features& features, const Matmul& op);
// Whether a product with few rows can write to the cache as well.
bool can_mirror(const Matmul& op, const CacheWrite& write);
CacheMirror mirror_of(const Matmul& op, const CacheWrite* write);
void lower_few_rows(Plan& plan, const Matmul& op, const CacheWrite* write);
inline constexpr const char* nibbles_variant = "one_row_nibbles";
bool can_run_nibbles(const Features& features, const Matmul& op);
bool prefers_nibbles(const Features& features, const Matmul& op);
void lower_nibbles(Plan& plan, const Matmul& op);

// matmul_resident.cpp
inline constexpr const char* resident_variant = "few_rows_resident";

// Work of the neighbouring steps that the product takes on.
struct Fused {
  const LayerNorm* norm = nullptr;  // Its output is the product's input.
  Parts parts{};                    // Likewise, once merged.
  const CacheWrite* cache_write = nullptr;
};

bool can_run_resident(const Features& features, const Matmul& op, const Fused& fused = {});
void lower_resident(Plan& plan, const Matmul& op, const Fused& fused);

// attention.cpp
std::vector<Variant> attention_variants(const Features& features, const Attention& op);
void lower(Plan& plan, const Attention& op, const std::string& variant);
std::vector<Variant> relative_variants(const RelativeAttention& op);
void lower(Plan& plan, const RelativeAttention& op, const std::string& variant);
void lower(Plan& plan, const SelfAttention& op);
// `parameters` say where in the cache each row finds its keys.
void attend_rows(Plan& plan, const Tensor& q, const Tensor& out, const Cache& cache,
                 RowAttentionParameters parameters);

// cross_attention.cpp
std::vector<Variant> cross_variants(const CrossAttention& op);
// Where `reader`, a resident product, can merge the parts of the result, it returns them unmerged.
Parts lower(Plan& plan, const CrossAttention& op, const std::string& variant, const Matmul* reader);
bool can_fold(const Features& features, const MemorySpec& spec);
// Fills the folding's matrices when the plan runs.
std::shared_ptr<DeviceFolding> fold(Plan& plan, const MemoryLayer& layer);

}  // namespace harken::kernels::cuda
