// Optional features: matrix units and integer dot products. A build with old tools finds none.
#pragma once

#include "vulkan/adapter.h"

namespace harken::kernels::vulkan {

// For a device of Vulkan 1.3 or later.
std::optional<MatrixUnits> find_matrix_units(VkPhysicalDevice device,
                                             const std::vector<VkExtensionProperties>& extensions);

Dots find_dots(VkPhysicalDevice device, const std::vector<VkExtensionProperties>& extensions);

// Creates the device from `info`, with `extensions` and whatever the adapter's tier needs.
VkDevice create_device(const Adapter& adapter, VkDeviceCreateInfo info,
                       std::vector<const char*> extensions);

}  // namespace harken::kernels::vulkan
