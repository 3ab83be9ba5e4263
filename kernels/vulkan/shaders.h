// The SPIR-V modules that the build embeds.
#pragma once

#include <cstdint>
#include <vector>

#include "portable_kernels.h"
#include "vulkan/interface.h"

namespace harken::kernels::vulkan {

// clang-format off
#define HARKEN_BASE_SHADERS(X)                                                            \
  GPU_KERNELS(X) X(attention_tiled) X(cross_attention) X(matmul_streamed)                 \
  X(matmul_streamed_fused) X(matmul_tiled) X(self_attention) X(recode)                    \
  X(cross_attention_rounded)
#define HARKEN_OPTIONAL_SHADERS(X)                                                     \
  X(attention_coopmat) X(attention_coopmat2) X(matmul_coopmat) X(matmul_coopmat_fused) \
  X(matmul_dots) X(matmul_streamed_dots) X(matmul_streamed_dots_fused) X(round_rows)   \
  X(relative_coopmat) X(matmul_levels) X(round_turned) X(cross_coopmat2)             \
  X(cross_coopmat2_rounded)
// clang-format on

// The portable kernels come first, so that each has its gpu::Launch::number.
enum class Shader {
#define HARKEN_NAME(name) name,
  HARKEN_BASE_SHADERS(HARKEN_NAME) HARKEN_OPTIONAL_SHADERS(HARKEN_NAME)
#undef HARKEN_NAME
};

std::vector<uint32_t> spirv(Shader shader);
const Interface& interface_of(Shader shader);
const char* name_of(Shader shader);

// Turns every request to unroll a loop into its opposite.
void keep_loops(std::vector<uint32_t>& code);

// Changes whenever a shader does.
uint64_t shaders_fingerprint();

}  // namespace harken::kernels::vulkan
