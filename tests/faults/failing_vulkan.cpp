// Stands in for the Vulkan loader, and passes everything on to it, except that
//   while the file FAULT_WHILE exists, submitting work gives the VkResult FAULT_RESULT,
//   the device has only FAULT_MEGABYTES of memory, whatever it claims,
//   with FAULT_INTEGRATED it claims to be an integrated GPU, and
//   it is slow while opened with matrix units if FAULT_SLOW is "units", or without them if "plain".
#include <dlfcn.h>
#include <unistd.h>
#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace {

PFN_vkQueueSubmit real_submit;
PFN_vkAllocateMemory real_allocate;
PFN_vkFreeMemory real_free;
PFN_vkGetPhysicalDeviceProperties real_describe;
PFN_vkCreateDevice real_open;
PFN_vkGetDeviceQueue real_queue;

std::mutex mutex;
std::map<VkDeviceMemory, VkDeviceSize> allocations;
std::map<VkDevice, bool> slow_devices;
std::map<VkQueue, bool> slow_queues;

void describe(VkPhysicalDevice device, VkPhysicalDeviceProperties* properties) {
  real_describe(device, properties);
  if (std::getenv("FAULT_INTEGRATED") != nullptr) {
    properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
  }
}

VkResult open_device(VkPhysicalDevice adapter, const VkDeviceCreateInfo* info,
                     const VkAllocationCallbacks* callbacks, VkDevice* device) {
  const VkResult result = real_open(adapter, info, callbacks, device);
  const char* const* names = info->ppEnabledExtensionNames;
  const bool units = std::count(names, names + info->enabledExtensionCount,
                                std::string_view("VK_KHR_cooperative_matrix")) > 0;
  const char* slow = std::getenv("FAULT_SLOW");
  const std::lock_guard lock(mutex);
  slow_devices[*device] = slow != nullptr && slow == std::string_view(units ? "units" : "plain");
  return result;
}

void find_queue(VkDevice device, uint32_t family, uint32_t index, VkQueue* queue) {
  real_queue(device, family, index, queue);
  const std::lock_guard lock(mutex);
  slow_queues[*queue] = slow_devices[device];
}

// Runs the work many times over, so that it is slower however busy the machine is.
void dawdle(VkQueue queue, uint32_t count, const VkSubmitInfo* work) {
  {
    const std::lock_guard lock(mutex);
    if (!slow_queues[queue]) return;
  }
  for (int again = 0; again < 7; ++again) real_submit(queue, count, work, VK_NULL_HANDLE);
}

VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo* work, VkFence fence) {
  const char* trigger = std::getenv("FAULT_WHILE");
  const char* result = std::getenv("FAULT_RESULT");
  if (trigger != nullptr && result != nullptr && access(trigger, F_OK) == 0) {
    return static_cast<VkResult>(std::stoi(result));
  }
  dawdle(queue, count, work);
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
  if (name == "vkGetPhysicalDeviceProperties") return intercept(found, real_describe, describe);
  if (name == "vkCreateDevice") return intercept(found, real_open, open_device);
  if (name == "vkGetDeviceQueue") return intercept(found, real_queue, find_queue);
  return found;
}
