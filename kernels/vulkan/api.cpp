#include "vulkan/api.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/system.h"
#include "harken/error.h"

namespace harken::kernels::vulkan {
namespace {

VkResult create_instance(Api& api) {
  const auto enumerate = api.find<PFN_vkEnumerateInstanceExtensionProperties>(
      "vkEnumerateInstanceExtensionProperties");
  const auto offered = listed<VkExtensionProperties>(
      [&](uint32_t* count, VkExtensionProperties* items) { enumerate(nullptr, count, items); });
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pApplicationName = "harken",
                                      .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                            .pApplicationInfo = &application};
  // Without this the loader hides drivers that sit on another interface, such as MoltenVK.
  const char* portability = "VK_KHR_portability_enumeration";
  if (has_extension(offered, portability)) {
    constexpr VkInstanceCreateFlags enumerate_portability = 1;  // Unnamed before header 208.
    info.flags = enumerate_portability;
    info.enabledExtensionCount = 1;
    info.ppEnabledExtensionNames = &portability;
  }
  return api.find<PFN_vkCreateInstance>("vkCreateInstance")(&info, nullptr, &api.instance);
}

Api load() {
  Api api;
  // macOS searches neither of Homebrew's folders by itself.
  const base::SharedLibrary loader{"libvulkan.so.1",
                                   "vulkan-1.dll",
                                   "libvulkan.1.dylib",
                                   "/opt/homebrew/lib/libvulkan.1.dylib",
                                   "/usr/local/lib/libvulkan.1.dylib",
                                   "libvulkan.so",
                                   "libMoltenVK.dylib"};
  if (!loader) {
    api.problem = "the Vulkan loader is missing; install libvulkan1 and the GPU's Vulkan driver";
    return api;
  }
  api.vkGetInstanceProcAddr =
      reinterpret_cast<PFN_vkGetInstanceProcAddr>(loader.symbol("vkGetInstanceProcAddr"));
  if (api.vkGetInstanceProcAddr == nullptr ||
      api.find<PFN_vkVoidFunction>("vkEnumerateInstanceVersion") == nullptr) {
    api.problem = "the Vulkan loader is older than 1.1; update the GPU's driver";
    return api;
  }
  if (const VkResult result = create_instance(api); result != VK_SUCCESS) {
    api.instance = VK_NULL_HANDLE;
    api.problem = result == VK_ERROR_INCOMPATIBLE_DRIVER
                      ? "no Vulkan driver is installed; install the GPU maker's, or Mesa's"
                      : fmt::format("Vulkan did not start (error {}); reinstall the GPU's driver",
                                    static_cast<int>(result));
    return api;
  }
#define HARKEN_LOAD(name) api.name = api.find<PFN_##name>(#name);
  HARKEN_VULKAN_FUNCTIONS(HARKEN_LOAD)
#undef HARKEN_LOAD
  return api;
}

}  // namespace

const Api& vk() {
  static const Api& api = *new Api(load());
  return api;
}

void check(VkResult result, const char* doing) {
  if (result >= VK_SUCCESS) return;
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_TOO_MANY_OBJECTS:
    case VK_ERROR_MEMORY_MAP_FAILED:
      throw Error(ErrorCode::out_of_memory,
                  fmt::format("the GPU ran out of memory while {}; use a smaller model, batch or "
                              "weight format, or close other programs",
                              doing));
    case VK_ERROR_DEVICE_LOST:
      throw Error(ErrorCode::device_failure,
                  fmt::format("the GPU was lost while {}: its driver crashed or reset it; try "
                              "again, update the driver or choose another device",
                              doing));
    default:
      throw Error(ErrorCode::device_failure,
                  fmt::format("Vulkan gave error {} while {}; update the GPU's driver or choose "
                              "another device",
                              static_cast<int>(result), doing));
  }
}

bool has_extension(const std::vector<VkExtensionProperties>& extensions, std::string_view name) {
  return std::any_of(extensions.begin(), extensions.end(),
                     [&](const VkExtensionProperties& one) { return one.extensionName == name; });
}

}  // namespace harken::kernels::vulkan
