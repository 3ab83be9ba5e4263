// What a physical device offers, after HARKEN_MASK has taken its share.
#pragma once

#include <optional>

#include "harken/kernels/device.h"
#include "vulkan/api.h"

namespace harken::kernels::vulkan {

// The base tier uses this many storage buffers in a kernel, and its fused kernel two more.
inline constexpr uint32_t base_bindings = 8;
inline constexpr uint32_t fused_bindings = 10;

// The shape of a product of signed bytes with 32-bit sums. Zeros mean that there is none.
struct ByteUnits {
  uint32_t m = 0, n = 0, k = 0;
};

// The f16 cooperative matrices with f32 sums that the kernels use.
struct MatrixUnits {
  uint32_t m = 0, n = 0, k = 0;
  uint32_t subgroup = 0;    // The size that they pin.
  bool reductions = false;  // And conversions, from NV_cooperative_matrix2.
  ByteUnits bytes;
};

// Dot products of four signed bytes. Drivers say whether the hardware has them.
enum class Dots { none, emulated, fast };

// All that the choice of kernels depends on.
struct Capabilities {
  uint32_t shared_bytes = 0;
  uint32_t threads = 0;   // In a work-group.
  uint32_t groups = 0;    // In a dispatch.
  uint32_t bindings = 0;  // base_bindings or fused_bindings
  uint32_t cores = 0;     // Multiprocessors or compute units; a guess where it is not reported.
  // Whether a work-group can see what another of the same dispatch has fenced. Metal need not.
  bool device_fences = true;
  bool nvidia = false;  // The largest tiles are defaults only there, where they were measured.
  std::optional<MatrixUnits> units;
  Dots dots = Dots::none;
};

struct Adapter {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  DeviceInfo info;
  Capabilities capabilities;
  VkPhysicalDeviceMemoryProperties memory{};
  bool unified_memory = false;
  bool portability_subset = false;
  uint32_t family = 0;
  uint32_t queues = 0;
  uint32_t timestamp_bits = 0;
  double tick_seconds = 0;
  std::string identity;  // Changes with the device and with its driver.

  // With matrix units, or the base tier; and with or without integer dot products.
  void set_tier(const std::optional<MatrixUnits>& units, Dots dots);
};

std::vector<Adapter> list_adapters();

}  // namespace harken::kernels::vulkan
