#include "vulkan/matrix_units.h"

#include <algorithm>
#include <bit>

#include "core/system.h"

namespace harken::kernels::vulkan {

#ifdef HARKEN_VULKAN_COOPMAT
namespace {

struct Features {
  VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkan13Features v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
  VkPhysicalDeviceCooperativeMatrix2FeaturesNV second{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_FEATURES_NV};

  template <typename Chain>
  void join(Chain& chain, bool with_second) {
    if (with_second) extend(chain, second);
    extend(chain, v12);
    extend(chain, v13);
    extend(chain, matrix);
  }

  std::vector<VkBool32*> needed() {
    return {&v12.shaderFloat16,       &v12.vulkanMemoryModel,    &v12.vulkanMemoryModelDeviceScope,
            &v13.subgroupSizeControl, &v13.computeFullSubgroups, &v13.maintenance4,
            &matrix.cooperativeMatrix};
  }

  std::vector<VkBool32*> for_reductions() {
    return {&second.cooperativeMatrixReductions, &second.cooperativeMatrixConversions,
            &second.cooperativeMatrixPerElementOperations};
  }
};

bool has(const std::vector<VkBool32*>& features) {
  return std::ranges::all_of(features, [](const VkBool32* feature) { return *feature; });
}

void enable(const std::vector<VkBool32*>& features) {
  for (VkBool32* feature : features) *feature = VK_TRUE;
}

// The subgroup size to pin, or 0 where the kernels cannot run.
uint32_t subgroup_size(VkPhysicalDevice device) {
  VkPhysicalDeviceVulkan11Properties v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  VkPhysicalDeviceVulkan13Properties v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  extend(all, v11);
  extend(all, v13);
  vk().vkGetPhysicalDeviceProperties2(device, &all);
  constexpr VkFlags operations = VK_SUBGROUP_FEATURE_VOTE_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
  if ((v11.subgroupSupportedOperations & operations) != operations ||
      (v13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) == 0) {
    return 0;
  }
  return std::clamp(32U, v13.minSubgroupSize, v13.maxSubgroupSize);
}

using UnitShape = VkCooperativeMatrixPropertiesKHR;

// Every tile is a multiple of 16 by 16 by `deepest`, so the best shape is the largest within that.
UnitShape best_shape(std::vector<UnitShape> shapes, VkComponentTypeKHR factors,
                     VkComponentTypeKHR sums, uint32_t deepest) {
  const auto fits = [](uint32_t size) {
    return size >= 8 && size <= 64 && std::has_single_bit(size);
  };
  std::erase_if(shapes, [&](const UnitShape& shape) {
    return shape.scope != VK_SCOPE_SUBGROUP_KHR || shape.AType != factors ||
           shape.BType != factors || shape.CType != sums || shape.ResultType != sums ||
           shape.saturatingAccumulation != VK_FALSE || !fits(shape.MSize) || !fits(shape.NSize) ||
           !fits(shape.KSize);
  });
  if (shapes.empty()) return {};
  return std::ranges::max(shapes, {}, [&](const UnitShape& shape) {
    const auto volume = static_cast<int>(shape.MSize * shape.NSize * shape.KSize);
    return std::max(shape.MSize, shape.NSize) <= 16 && shape.KSize <= deepest ? volume : -volume;
  });
}

}  // namespace

std::optional<MatrixUnits> find_matrix_units(VkPhysicalDevice device,
                                             const std::vector<VkExtensionProperties>& extensions) {
  const auto query = vk().find<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(
      "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
  if (!has_extension(extensions, VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME) || query == nullptr) {
    return std::nullopt;
  }
  Features features;
  VkPhysicalDeviceFeatures2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  features.join(all, has_extension(extensions, VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME) &&
                         !masked("coopmat2"));
  vk().vkGetPhysicalDeviceFeatures2(device, &all);
  if (!has(features.needed())) return std::nullopt;
  const uint32_t subgroup = subgroup_size(device);
  const auto shapes = listed<VkCooperativeMatrixPropertiesKHR>(
      [&](uint32_t* count, VkCooperativeMatrixPropertiesKHR* items) {
        query(device, count, items);
      },
      {VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR});
  const UnitShape best =
      best_shape(shapes, VK_COMPONENT_TYPE_FLOAT16_KHR, VK_COMPONENT_TYPE_FLOAT32_KHR, 16);
  if (subgroup == 0 || best.MSize == 0) return std::nullopt;
  UnitShape bytes =
      best_shape(shapes, VK_COMPONENT_TYPE_SINT8_KHR, VK_COMPONENT_TYPE_SINT32_KHR, 32);
  if (features.v12.shaderInt8 == VK_FALSE || subgroup < 8 || subgroup > 64 || masked("int8") ||
      std::max({bytes.MSize, bytes.NSize, bytes.KSize / 2}) > 16) {
    bytes = {};
  }
  return MatrixUnits{.m = best.MSize,
                     .n = best.NSize,
                     .k = best.KSize,
                     .subgroup = subgroup,
                     .reductions = has(features.for_reductions()),
                     .bytes = {bytes.MSize, bytes.NSize, bytes.KSize}};
}

Dots find_dots(VkPhysicalDevice device, const std::vector<VkExtensionProperties>& extensions) {
  if (!has_extension(extensions, VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME))
    return Dots::none;
  VkPhysicalDeviceShaderIntegerDotProductProperties dots{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  extend(all, dots);
  vk().vkGetPhysicalDeviceProperties2(device, &all);
  const bool fast = dots.integerDotProduct4x8BitPackedSignedAccelerated != VK_FALSE;
  return fast || masked("software") ? Dots::fast : Dots::emulated;
}
#else
Dots find_dots(VkPhysicalDevice /*device*/, const std::vector<VkExtensionProperties>& /*offered*/) {
  return Dots::none;
}

std::optional<MatrixUnits> find_matrix_units(
    VkPhysicalDevice /*device*/, const std::vector<VkExtensionProperties>& /*offered*/) {
  return std::nullopt;
}
#endif

VkDevice create_device(const Adapter& adapter, VkDeviceCreateInfo info,
                       std::vector<const char*> extensions) {
#ifdef HARKEN_VULKAN_COOPMAT
  Features features;
  if (const auto& units = adapter.capabilities.units) {
    enable(features.needed());
    features.v12.shaderInt8 = units->bytes.k > 0 ? VK_TRUE : VK_FALSE;
    features.join(info, units->reductions);
    if (units->reductions) {
      enable(features.for_reductions());
      extensions.push_back(VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME);
    }
    extensions.push_back(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME);
  }
  VkPhysicalDeviceShaderIntegerDotProductFeatures dots{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES,
      .shaderIntegerDotProduct = VK_TRUE};
  if (adapter.capabilities.dots != Dots::none) {
    extensions.push_back(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME);
    // A chain that has Vulkan 1.3's features may not have those of the extension as well.
    features.v13.shaderIntegerDotProduct = VK_TRUE;
    if (!adapter.capabilities.units) extend(info, dots);
  }
#endif
  info.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
  info.ppEnabledExtensionNames = extensions.data();
  VkDevice device = VK_NULL_HANDLE;
  check(vk().vkCreateDevice(adapter.handle, &info, nullptr, &device), "opening the device");
  return device;
}

}  // namespace harken::kernels::vulkan
