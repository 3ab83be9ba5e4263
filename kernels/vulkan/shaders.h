// The SPIR-V modules that the build embeds.
#pragma once

#include <cstdint>
#include <vector>

namespace harken::kernels::vulkan {

// clang-format off
#define HARKEN_BASE_SHADERS(X)                                                            \
  X(attention_tiled) X(cross_attention) X(elementwise) X(gather) X(layer_norm)            \
  X(log_spectrum) X(matmul_streamed) X(matmul_streamed_fused) X(matmul_tiled) X(pack) X(pick)      \
  X(scatter) X(self_attention) X(unfold)
#define HARKEN_OPTIONAL_SHADERS(X)                                                     \
  X(attention_coopmat) X(attention_coopmat2) X(matmul_coopmat) X(matmul_coopmat_fused) \
  X(matmul_dots) X(matmul_streamed_dots) X(matmul_streamed_dots_fused) X(round_rows)
// clang-format on

enum class Shader {
#define HARKEN_NAME(name) name,
  HARKEN_BASE_SHADERS(HARKEN_NAME) HARKEN_OPTIONAL_SHADERS(HARKEN_NAME)
#undef HARKEN_NAME
};

std::vector<uint32_t> spirv(Shader shader);

// Turns every request to unroll a loop into its opposite.
void keep_loops(std::vector<uint32_t>& code);

// Changes whenever a shader does.
uint64_t shaders_fingerprint();

}  // namespace harken::kernels::vulkan
