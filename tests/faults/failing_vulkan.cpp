// Stands in for the Vulkan loader, and passes everything on to it, except that
//   while the file FAULT_WHILE exists, submitting work gives the VkResult FAULT_RESULT, and
//   the device has only FAULT_MEGABYTES of memory, whatever it claims.
#include <dlfcn.h>
#include <unistd.h>
#include <vulkan/vulkan_core.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace {

PFN_vkQueueSubmit real_submit;
PFN_vkAllocateMemory real_allocate;
PFN_vkFreeMemory real_free;

std::mutex mutex;
std::map<VkDeviceMemory, VkDeviceSize> allocations;

VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo* work, VkFence fence) {
  const char* trigger = std::getenv("FAULT_WHILE");
  const char* result = std::getenv("FAULT_RESULT");
  if (trigger != nullptr && result != nullptr && access(trigger, F_OK) == 0) {
    return static_cast<VkResult>(std::stoi(result));
  }
  return real_submit(queue, count, work, fence);
}

VkResult allocate(VkDevice device, const VkMemoryAllocateInfo* info,
                  const VkAllocationCallbacks* callbacks, VkDeviceMemory* memory) {
  const std::lock_guard lock(mutex);
  VkDeviceSize total = info->allocationSize;
  for (const auto& [handle, bytes] : allocations) total += bytes;
  const char* megabytes = std::getenv("FAULT_MEGABYTES");
  if (megabytes != nullptr && total > std::stoull(megabytes) << 20) {
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  }
  const VkResult result = real_allocate(device, info, callbacks, memory);
  if (result == VK_SUCCESS) allocations[*memory] = info->allocationSize;
  return result;
}

void release(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks* callbacks) {
  const std::lock_guard lock(mutex);
  allocations.erase(memory);
  real_free(device, memory, callbacks);
}

template <typename Function>
PFN_vkVoidFunction intercept(PFN_vkVoidFunction found, Function& real, Function ours) {
  real = reinterpret_cast<Function>(found);
  return reinterpret_cast<PFN_vkVoidFunction>(ours);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* wanted) {
  static const auto find = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      dlsym(dlopen(REAL_LOADER, RTLD_NOW), "vkGetInstanceProcAddr"));
  const PFN_vkVoidFunction found = find(instance, wanted);
  const std::string_view name = wanted;
  if (name == "vkQueueSubmit") return intercept(found, real_submit, submit);
  if (name == "vkAllocateMemory") return intercept(found, real_allocate, allocate);
  if (name == "vkFreeMemory") return intercept(found, real_free, release);
  return found;
}
