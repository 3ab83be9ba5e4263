#include "vulkan/adapter.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "core/system.h"
#include "vulkan/matrix_units.h"

namespace harken::kernels::vulkan {
namespace {

using Extensions = std::vector<VkExtensionProperties>;

// Kernels count elements in 32 bits.
constexpr size_t largest_buffer = size_t{1} << 31;

std::string hex(std::span<const uint8_t> bytes) {
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

DeviceKind kind_of(VkPhysicalDeviceType type) {
  if (type == VK_PHYSICAL_DEVICE_TYPE_CPU) return DeviceKind::software;
  return type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? DeviceKind::discrete_gpu
                                                      : DeviceKind::integrated_gpu;
}

template <typename Properties>
Properties properties_of(const Adapter& adapter, VkStructureType type) {
  Properties properties{.sType = type};
  VkPhysicalDeviceProperties2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                  .pNext = &properties};
  vk().vkGetPhysicalDeviceProperties2(adapter.handle, &all);
  return properties;
}

uint32_t count_cores(const Adapter& adapter, const Extensions& extensions) {
  if (has_extension(extensions, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) {
    return properties_of<VkPhysicalDeviceShaderSMBuiltinsPropertiesNV>(
               adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV)
        .shaderSMCount;
  }
  if (has_extension(extensions, VK_AMD_SHADER_CORE_PROPERTIES_EXTENSION_NAME)) {
    const auto core = properties_of<VkPhysicalDeviceShaderCorePropertiesAMD>(
        adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD);
    return core.shaderEngineCount * core.shaderArraysPerEngineCount *
           core.computeUnitsPerShaderArray;
  }
  return adapter.info.kind == DeviceKind::discrete_gpu ? 32 : 8;
}

void read_identity(Adapter& adapter, const VkPhysicalDeviceProperties& properties,
                   const Extensions& extensions) {
  DeviceInfo& info = adapter.info;
  info.uuid = hex(properties_of<VkPhysicalDeviceIDProperties>(
                      adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES)
                      .deviceUUID);
  if (properties.apiVersion >= VK_API_VERSION_1_2 ||
      has_extension(extensions, VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME)) {
    const auto driver = properties_of<VkPhysicalDeviceDriverProperties>(
        adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES);
    info.driver = fmt::format("{} {}, {}", driver.driverName, driver.driverInfo, info.driver);
  }
  adapter.identity = fmt::format("{} {} {} {}", info.name, info.driver, properties.driverVersion,
                                 hex(properties.pipelineCacheUUID));
}

void read_limits(Adapter& adapter, const VkPhysicalDeviceLimits& limits,
                 const Extensions& extensions) {
  adapter.portability_subset = has_extension(extensions, "VK_KHR_portability_subset");
  adapter.tick_seconds = limits.timestampPeriod * 1e-9;
  const uint32_t bindings = limits.maxPerStageDescriptorStorageBuffers;
  if (bindings < base_bindings) {
    adapter.info.problem = fmt::format(
        "it allows {} storage buffers in a kernel, and {} are needed; update its driver", bindings,
        base_bindings);
  }
  Capabilities& can = adapter.capabilities;
  can = {
      .shared_bytes = limits.maxComputeSharedMemorySize,
      .threads = std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]),
      .groups = limits.maxComputeWorkGroupCount[0],
      .bindings = bindings >= fused_bindings ? fused_bindings : base_bindings,
      .cores = std::max(count_cores(adapter, extensions), 1U),
      .device_fences = !adapter.portability_subset};
  const size_t allocation = properties_of<VkPhysicalDeviceMaintenance3Properties>(
                                adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES)
                                .maxMemoryAllocationSize;
  adapter.info.max_buffer_bytes =
      std::min<size_t>({limits.maxStorageBufferRange, allocation, largest_buffer}) / 256 * 256;
  if (masked("limits")) {
    can.shared_bytes = 16 << 10;
    can.threads = 128;
    can.groups = 65535;
    can.bindings = base_bindings;
    adapter.info.max_buffer_bytes = 128 << 20;
  }
}

void read_memory(Adapter& adapter, const Extensions& extensions) {
  VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
  VkPhysicalDeviceMemoryProperties2 memory{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2};
  const bool has_budget = has_extension(extensions, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
  if (has_budget) extend(memory, budget);
  vk().vkGetPhysicalDeviceMemoryProperties2(adapter.handle, &memory);
  adapter.memory = memory.memoryProperties;

  // An integrated GPU works as well from the system's memory as from what is set aside for it.
  DeviceInfo& info = adapter.info;
  const bool discrete = info.kind == DeviceKind::discrete_gpu;
  adapter.unified_memory = !discrete && !masked("unified");
  for (uint32_t i = 0; i < adapter.memory.memoryHeapCount; ++i) {
    const VkMemoryHeap& heap = adapter.memory.memoryHeaps[i];
    if (discrete && (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) == 0) continue;
    const size_t free =
        has_budget ? budget.heapBudget[i] - std::min(budget.heapUsage[i], budget.heapBudget[i])
                   : heap.size;
    if (!discrete || heap.size > info.memory_bytes) {
      info.memory_bytes = heap.size + (discrete ? 0 : info.memory_bytes);
      info.free_bytes = free + (discrete ? 0 : info.free_bytes);
    }
  }
  if (!discrete) info.free_bytes = std::min(info.free_bytes, host_memory().available);
}

// A family without graphics runs beside the desktop instead of in turn with it.
void choose_family(Adapter& adapter) {
  const auto families =
      listed<VkQueueFamilyProperties>([&](uint32_t* count, VkQueueFamilyProperties* items) {
        vk().vkGetPhysicalDeviceQueueFamilyProperties(adapter.handle, count, items);
      });
  for (uint32_t i = 0; i < families.size(); ++i) {
    const VkQueueFlags flags = families[i].queueFlags;
    if ((flags & VK_QUEUE_COMPUTE_BIT) == 0) continue;
    if (adapter.queues > 0 && (flags & VK_QUEUE_GRAPHICS_BIT) != 0) continue;
    adapter.family = i;
    adapter.queues = families[i].queueCount;
    adapter.timestamp_bits = families[i].timestampValidBits;
    if ((flags & VK_QUEUE_GRAPHICS_BIT) == 0) return;
  }
  if (adapter.queues == 0) adapter.info.problem = "its driver cannot run compute kernels";
}

Adapter describe(VkPhysicalDevice handle, size_t index) {
  VkPhysicalDeviceProperties properties;
  vk().vkGetPhysicalDeviceProperties(handle, &properties);
  Adapter adapter{.handle = handle};
  adapter.info = {.id = fmt::format("vulkan:{}", index),
                  .name = properties.deviceName,
                  .driver = fmt::format("Vulkan {}.{}", VK_API_VERSION_MAJOR(properties.apiVersion),
                                        VK_API_VERSION_MINOR(properties.apiVersion)),
                  .kind = kind_of(properties.deviceType)};
  if (properties.apiVersion < VK_API_VERSION_1_1) {
    adapter.info.problem = "its driver offers only Vulkan 1.0, and 1.1 is needed; update it";
    return adapter;
  }
  const auto extensions =
      listed<VkExtensionProperties>([&](uint32_t* count, VkExtensionProperties* items) {
        vk().vkEnumerateDeviceExtensionProperties(handle, nullptr, count, items);
      });
  read_identity(adapter, properties, extensions);
  read_limits(adapter, properties.limits, extensions);
  constexpr uint32_t nvidia = 0x10de;
  adapter.capabilities.nvidia =
      (properties.vendorID == nvidia || masked("software")) && !masked("limits");
  read_memory(adapter, extensions);
  choose_family(adapter);
  const bool may_have_units =
      properties.apiVersion >= VK_API_VERSION_1_3 && !masked("coopmat") && !masked("limits");
  const bool may_have_dots = !masked("dots") && !masked("limits");
  adapter.set_tier(may_have_units ? find_matrix_units(handle, extensions) : std::nullopt,
                   may_have_dots ? find_dots(handle, extensions) : Dots::none);
  return adapter;
}

}  // namespace

void Adapter::set_tier(const std::optional<MatrixUnits>& units, Dots dots) {
  capabilities.dots = dots;
  capabilities.units = units;
  info.tier = units ? fmt::format("coopmat{} {}x{}x{}", units->reductions ? "2" : "", units->m,
                                  units->n, units->k)
                    : "base";
  if (dots == Dots::fast) info.tier += " dots";
  info.roundings.clear();
  if (units && units->bytes.k > 0) info.roundings.push_back(Rounding::int8);
  info.activation = units ? DType::f16 : DType::f32;
}

std::vector<Adapter> list_adapters() {
  if (vk().instance == VK_NULL_HANDLE) {
    return {{.info = {.id = "vulkan:0", .name = "Vulkan", .problem = vk().problem}}};
  }
  std::vector<Adapter> adapters;
  for (VkPhysicalDevice handle :
       listed<VkPhysicalDevice>([](uint32_t* count, VkPhysicalDevice* items) {
         if (vk().vkEnumeratePhysicalDevices(vk().instance, count, items) < 0) *count = 0;
       })) {
    adapters.push_back(describe(handle, adapters.size()));
  }
  return adapters;
}

}  // namespace harken::kernels::vulkan
