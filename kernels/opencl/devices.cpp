#include "opencl/devices.h"

#include <CL/cl_ext.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "core/system.h"

namespace harken::kernels::opencl {
namespace {

// What the kernels need. OpenCL 1.2 promises that much local memory outside its embedded profile.
constexpr int least_group_size = 128;
constexpr size_t least_local_bytes = size_t{32} << 10;
// Kernels index with 32-bit integers.
constexpr size_t largest_buffer = size_t{2} << 30;
constexpr cl_uint nvidia_vendor = 0x10de;

template <typename T>
T property(cl_device_id device, cl_device_info name) {
  T value{};
  return cl().GetDeviceInfo(device, name, sizeof value, &value, nullptr) == CL_SUCCESS ? value
                                                                                       : T{};
}

std::string text(cl_device_id device, cl_device_info name) {
  return query_text(cl().GetDeviceInfo, device, name);
}

bool has_extension(cl_device_id device, const std::string& name) {
  return (text(device, CL_DEVICE_EXTENSIONS) + " ").find(name + " ") != std::string::npos;
}

DeviceKind kind_of(cl_device_id device) {
  if (property<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) {
    return DeviceKind::software;
  }
  return property<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) ? DeviceKind::integrated_gpu
                                                                  : DeviceKind::discrete_gpu;
}

std::string uuid_of(cl_device_id device) {
  if (!has_extension(device, "cl_khr_device_uuid")) return {};
  using Uuid = std::array<cl_uchar, CL_UUID_SIZE_KHR>;
  return fmt::format("{:02x}", fmt::join(property<Uuid>(device, CL_DEVICE_UUID_KHR), ""));
}

std::string problem_of(const Hardware& hardware) {
  if (!property<cl_bool>(hardware.device, CL_DEVICE_AVAILABLE)) {
    return "its driver reports it as unavailable";
  }
  if (!property<cl_bool>(hardware.device, CL_DEVICE_COMPILER_AVAILABLE)) {
    return "its driver has no OpenCL C compiler; install the vendor's full driver";
  }
  // The text starts with "OpenCL C major.minor".
  const std::string language = text(hardware.device, CL_DEVICE_OPENCL_C_VERSION);
  if (language < "OpenCL C 1.2") {
    return fmt::format("it has {}, and 1.2 is needed; update its driver", language);
  }
  if (hardware.group_size < least_group_size || hardware.local_bytes < least_local_bytes) {
    return fmt::format("its groups have {} work-items and {} bytes, and {} and {} are needed",
                       hardware.group_size, hardware.local_bytes, least_group_size,
                       least_local_bytes);
  }
  return {};
}

void read_limits(Hardware& hardware) {
  cl_device_id device = hardware.device;
  hardware.group_size = static_cast<int>(
      std::min<size_t>(property<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE), 1024));
  hardware.local_bytes = property<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE);
  hardware.compute_units = std::max<int>(1, property<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS));
  hardware.info.max_buffer_bytes =
      std::min<cl_ulong>(property<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE), largest_buffer) /
      256 * 256;
  hardware.has_subnormals =
      (property<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_DENORM) != 0;
  const bool nvidia = property<cl_uint>(device, CL_DEVICE_VENDOR_ID) == nvidia_vendor;
  // NVIDIA's compiler has half arithmetic without the extension.
  hardware.may_compute_in_half = !masked("f16") && (has_extension(device, "cl_khr_fp16") || nvidia);
  if (masked("limits")) {
    hardware.group_size = std::min(hardware.group_size, least_group_size);
    hardware.local_bytes = std::min(hardware.local_bytes, least_local_bytes);
    hardware.info.max_buffer_bytes = std::min(hardware.info.max_buffer_bytes, size_t{128} << 20);
  }
}

Hardware describe(cl_platform_id platform, cl_device_id device, size_t index) {
  Hardware hardware{.platform = platform, .device = device};
  read_limits(hardware);
  DeviceInfo& info = hardware.info;
  info.id = fmt::format("opencl:{}", index);
  info.name = text(device, CL_DEVICE_NAME);
  info.driver = fmt::format("{} {}", query_text(cl().GetPlatformInfo, platform, CL_PLATFORM_NAME),
                            text(device, CL_DRIVER_VERSION));
  info.tier = "f32";
  info.uuid = uuid_of(device);
  info.problem = problem_of(hardware);
  info.kind = kind_of(device);
  hardware.planned_as = masked("software") ? DeviceKind::discrete_gpu : info.kind;
  info.memory_bytes = property<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE);
  // OpenCL cannot ask what is free on a card.
  info.free_bytes = info.kind == DeviceKind::discrete_gpu
                        ? info.memory_bytes
                        : std::min(info.memory_bytes, host_memory().available);
  return hardware;
}

// The handles that clGetPlatformIDs or clGetDeviceIDs lists; none on failure.
template <typename Handle, typename Function, typename... Arguments>
std::vector<Handle> enumerate(Function function, Arguments... arguments) {
  cl_uint count = 0;
  if (function(arguments..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Handle> handles(count);
  if (function(arguments..., count, handles.data(), nullptr) != CL_SUCCESS) return {};
  return handles;
}

}  // namespace

std::vector<Hardware> find_hardware() {
  // Drivers start up in their first query, and not all do so safely from two threads.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  std::vector<Hardware> found;
  if (!cl().loaded) return found;
  for (cl_platform_id platform : enumerate<cl_platform_id>(cl().GetPlatformIDs)) {
    for (cl_device_id device :
         enumerate<cl_device_id>(cl().GetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
      found.push_back(describe(platform, device, found.size()));
    }
  }
  return found;
}

}  // namespace harken::kernels::opencl
