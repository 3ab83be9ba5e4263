#include "vulkan/shaders.h"

#include <array>
#include <cstring>
#include <mutex>
#include <span>
#include <string_view>

#ifdef HARKEN_VULKAN_COOPMAT
#define HARKEN_BUILT_SHADERS(X) HARKEN_BASE_SHADERS(X) HARKEN_OPTIONAL_SHADERS(X)
#else
#define HARKEN_BUILT_SHADERS(X) HARKEN_BASE_SHADERS(X)
#endif

#define HARKEN_DECLARE(name)                            \
  extern "C" const unsigned char harken_spirv_##name[]; \
  extern "C" const uint64_t harken_spirv_##name##_size;
HARKEN_BUILT_SHADERS(HARKEN_DECLARE)

namespace harken::kernels::vulkan {
namespace {

std::vector<std::span<const unsigned char>> modules() {
#define HARKEN_SPAN(name) {harken_spirv_##name, static_cast<size_t>(harken_spirv_##name##_size)},
  return {HARKEN_BUILT_SHADERS(HARKEN_SPAN)};
}

}  // namespace

std::vector<uint32_t> spirv(Shader shader) {
  const auto bytes = modules().at(static_cast<size_t>(shader));
  std::vector<uint32_t> code(bytes.size() / sizeof(uint32_t));
  std::memcpy(code.data(), bytes.data(), bytes.size());
  return code;
}

const Interface& interface_of(Shader shader) {
  static std::mutex mutex;
  static std::map<Shader, Interface> known;
  const std::lock_guard lock(mutex);
  Interface& found = known[shader];
  if (found.empty()) found = interface_of(spirv(shader));
  return found;
}

const char* name_of(Shader shader) {
#define HARKEN_TEXT(name) #name,
  return std::array{HARKEN_BUILT_SHADERS(HARKEN_TEXT)}.at(static_cast<size_t>(shader));
}

void keep_loops(std::vector<uint32_t>& code) {
  // An instruction starts with its length and its opcode. OpLoopMerge's third operand is the hint.
  constexpr size_t header_words = 5;
  constexpr uint32_t loop_merge = 246;
  constexpr uint32_t dont_unroll = 2;
  for (size_t at = header_words; at < code.size(); at += code[at] >> 16) {
    if ((code[at] & 0xffffU) == loop_merge) code[at + 3] = dont_unroll;
  }
}

uint64_t shaders_fingerprint() {
  uint64_t hash = 0;
  for (const auto& module : modules()) {
    hash = (hash * 31) + std::hash<std::string_view>{}(
                             {reinterpret_cast<const char*>(module.data()), module.size()});
  }
  return hash;
}

}  // namespace harken::kernels::vulkan
