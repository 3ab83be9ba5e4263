#include "cuda/gpu.h"

#include <fmt/core.h>

#include <array>

#include "base/process.h"
#include "core/system.h"

#define DECLARE(name) extern "C" const unsigned char harken_cuda_##name[];
#define IMAGE(name) +harken_cuda_##name,
HARKEN_CUDA_MODULES(DECLARE)

namespace harken::kernels::cuda {

constexpr std::array images{HARKEN_CUDA_MODULES(IMAGE)};

int attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  check(api().cuDeviceGetAttribute(&value, which, device), "read a device's limits");
  return value;
}

Features::Features(CUdevice device, Tier highest)
    : capability((attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10) +
                 attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)),
      processors(attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)),
      shared_bytes(attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)),
      cache_bytes(attribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)),
      hopper(capability == 90 && highest == Tier::hopper),
      tensor_cores(highest != Tier::plain),
      dependent_launch(capability >= 90 && highest == Tier::hopper && !masked("pdl")),
      fusion(!masked("fusion")),
      folding(tensor_cores && !masked("folding")) {
  if (masked("shared")) shared_bytes = turing_shared_bytes;
}

Gpu::Gpu(CUdevice device, Tier highest) : device_(device), features_(device, highest) {
  check(api().cuDevicePrimaryCtxRetain(&context_, device), "open the device");
}

Gpu::~Gpu() {
  if (base::exit_announced()) return;
  {
    const Current current(*this);
    for (const auto& [name, module] : modules_) api().cuModuleUnload(module);
  }
  api().cuDevicePrimaryCtxRelease(device_);
}

CUfunction Gpu::kernel(Module module, const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (const auto found = kernels_.find(name); found != kernels_.end()) return found->second;
  const Current current(*this);
  if (!modules_.contains(module)) {
    CUmodule loaded = nullptr;
    check(api().cuModuleLoadData(&loaded, images.at(static_cast<size_t>(module))),
          "load its kernels (does HARKEN_CUDA_ARCHITECTURES cover this GPU?)");
    modules_[module] = loaded;
  }
  CUfunction function = nullptr;
  int fixed_bytes = 0;
  check(api().cuModuleGetFunction(&function, modules_[module], name.c_str()), "find a kernel");
  check(api().cuFuncGetAttribute(&fixed_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function),
        "inspect a kernel");
  check(api().cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                 features_.shared_bytes - fixed_bytes),
        "give a kernel shared memory");
  return kernels_[name] = function;
}

DeviceBuffer::DeviceBuffer(std::shared_ptr<Gpu> gpu, size_t bytes)
    : Buffer(bytes), gpu_(std::move(gpu)) {
  const Current current(*gpu_);
  check(api().cuMemAlloc(&address_, bytes),
        fmt::format("allocate {} MB", ceil_div(bytes, 1000000)).c_str());
}

DeviceBuffer::~DeviceBuffer() {
  if (whole_ || base::exit_announced()) return;
  const Current current(*gpu_);
  api().cuMemFree(address_);
}

}  // namespace harken::kernels::cuda
