// Vulkan's entry points, loaded at run time, and its results as errors.
#pragma once

#include <vulkan/vulkan_core.h>

#include <string>
#include <vector>

namespace harken::kernels::vulkan {

// clang-format off
#define HARKEN_VULKAN_FUNCTIONS(X)                                                                \
  X(vkAllocateCommandBuffers) X(vkAllocateDescriptorSets) X(vkAllocateMemory)                     \
  X(vkBeginCommandBuffer) X(vkBindBufferMemory) X(vkCmdBindDescriptorSets) X(vkCmdBindPipeline)   \
  X(vkCmdCopyBuffer) X(vkCmdDispatch) X(vkCmdFillBuffer) X(vkCmdPipelineBarrier)                  \
  X(vkCmdPushConstants) X(vkCmdResetQueryPool) X(vkCmdWriteTimestamp) X(vkCreateBuffer)           \
  X(vkCreateCommandPool) X(vkCreateComputePipelines) X(vkCreateDescriptorPool)                    \
  X(vkCreateDescriptorSetLayout) X(vkCreateDevice) X(vkCreateFence) X(vkCreatePipelineCache)      \
  X(vkCreatePipelineLayout) X(vkCreateQueryPool) X(vkCreateShaderModule) X(vkDestroyBuffer)       \
  X(vkDestroyCommandPool) X(vkDestroyDescriptorPool) X(vkDestroyDescriptorSetLayout)              \
  X(vkDestroyDevice) X(vkDestroyFence) X(vkDestroyPipeline) X(vkDestroyPipelineCache)             \
  X(vkDestroyPipelineLayout) X(vkDestroyQueryPool) X(vkDestroyShaderModule)                       \
  X(vkEndCommandBuffer) X(vkEnumerateDeviceExtensionProperties) X(vkEnumeratePhysicalDevices)     \
  X(vkFreeMemory) X(vkGetBufferMemoryRequirements) X(vkGetFenceStatus) X(vkGetDeviceQueue)        \
  X(vkGetPhysicalDeviceFeatures2) X(vkGetPhysicalDeviceMemoryProperties2)                         \
  X(vkGetPhysicalDeviceProperties) X(vkGetPhysicalDeviceProperties2)                              \
  X(vkGetPhysicalDeviceQueueFamilyProperties) X(vkGetPipelineCacheData)                           \
  X(vkGetQueryPoolResults) X(vkMapMemory) X(vkQueueSubmit) X(vkResetCommandPool)                  \
  X(vkResetFences) X(vkUpdateDescriptorSets) X(vkWaitForFences)
// clang-format on

struct Api {
  VkInstance instance = VK_NULL_HANDLE;  // Null without a loader or a driver.
  std::string problem;                   // Why it is null, where the user can mend that.
  PFN_vkGetInstanceProcAddr vkGetInstanceProcAddr = nullptr;
#define HARKEN_DECLARE(name) PFN_##name name = nullptr;
  HARKEN_VULKAN_FUNCTIONS(HARKEN_DECLARE)
#undef HARKEN_DECLARE

  template <typename Function>
  Function find(const char* name) const {
    return reinterpret_cast<Function>(vkGetInstanceProcAddr(instance, name));
  }
};

// The process's one instance, made on first use. It is never destroyed, because drivers unload
// their own state at exit in an order that we cannot know.
const Api& vk();

// Throws an Error that says "while `doing`" unless the result is a success.
void check(VkResult result, const char* doing);

// The two calls that fetch one of Vulkan's arrays. `blank` carries the structure's type.
template <typename Item, typename Query>
std::vector<Item> listed(const Query& query, const Item& blank = {}) {
  uint32_t count = 0;
  query(&count, nullptr);
  std::vector<Item> items(count, blank);
  if (count > 0) query(&count, items.data());
  items.resize(count);
  return items;
}

bool has_extension(const std::vector<VkExtensionProperties>& extensions, std::string_view name);

// Puts `next` at the head of `chain`'s list of extending structures.
template <typename Chain, typename Next>
void extend(Chain& chain, Next& next) {
  next.pNext = const_cast<void*>(static_cast<const void*>(chain.pNext));
  chain.pNext = &next;
}

}  // namespace harken::kernels::vulkan
