// An open GPU: its context, limits, kernels and memory.
#pragma once

#include <bit>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "base/process.h"
#include "core/rounding.h"
#include "cuda/api.h"
#include "harken/kernels/tensor.h"

namespace harken::kernels::cuda {

// One for each file under device/.
// clang-format off
#define HARKEN_CUDA_MODULES(X)                                                               \
  X(attention_mma) X(attention_plain) X(attention_sm90) X(cross_attention) X(depthwise)      \
  X(elementwise) X(folded_attention) X(layer_norm) X(matmul_few_rows) X(matmul_mma)          \
  X(matmul_nibbles) X(matmul_plain) X(matmul_resident) X(matmul_sm90) X(pick)                \
  X(relative_attention) X(rounding)
// clang-format on

#define HARKEN_NAME(name) name,
enum class Module { HARKEN_CUDA_MODULES(HARKEN_NAME) };
#undef HARKEN_NAME

inline constexpr int turing_shared_bytes = 64 << 10;

// Slowest first. The plain tier is for a chip that only emulates tensor cores.
enum class Tier : uint8_t { plain, general, hopper };

// What the chip offers, less what HARKEN_MASK hides.
struct Features {
  int capability = 0;  // 86 for 8.6.
  int processors = 0;
  int shared_bytes = 0;  // The most for one block.
  int cache_bytes = 0;
  bool hopper = false;
  bool tensor_cores = false;
  bool dependent_launch = false;
  bool fusion = false;
  bool folding = false;

  Features(CUdevice device, Tier highest);
};

int attribute(CUdevice device, CUdevice_attribute which);

class Gpu {
 public:
  Gpu(CUdevice device, Tier highest);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu();

  [[nodiscard]] const Features& features() const { return features_; }
  [[nodiscard]] CUcontext context() const { return context_; }
  // Loads the module on first use.
  CUfunction kernel(Module module, const std::string& name);

 private:
  CUdevice device_;
  Features features_;
  CUcontext context_ = nullptr;
  std::mutex mutex_;
  std::map<Module, CUmodule> modules_;
  std::map<std::string, CUfunction> kernels_;
};

// Makes a GPU the thread's current one for a while, then restores what the application had.
class Current {
 public:
  explicit Current(const Gpu& gpu)
      : pushed_(api().cuCtxPushCurrent(gpu.context()) == CUDA_SUCCESS) {}
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    CUcontext popped = nullptr;
    if (pushed_) api().cuCtxPopCurrent(&popped);
  }

 private:
  bool pushed_;  // Where that fails, so does the next call, with the reason.
};

// Owns a driver object, which `destroy` ends.
template <typename Object>
std::shared_ptr<Object> owned(std::shared_ptr<Gpu> gpu, Object* object,
                              CUresult (*destroy)(Object*)) {
  return {object, [gpu = std::move(gpu), destroy](Object* doomed) {
            if (base::exit_announced()) return;
            const Current current(*gpu);
            destroy(doomed);
          }};
}

class DeviceBuffer final : public Buffer {
 public:
  DeviceBuffer(std::shared_ptr<Gpu> gpu, size_t bytes);
  // A part of `whole`, which it keeps alive.
  DeviceBuffer(std::shared_ptr<DeviceBuffer> whole, size_t offset, size_t bytes)
      : Buffer(bytes), whole_(std::move(whole)), address_(whole_->address() + offset) {}
  ~DeviceBuffer() override;
  [[nodiscard]] CUdeviceptr address() const { return address_; }

 private:
  std::shared_ptr<Gpu> gpu_;
  std::shared_ptr<DeviceBuffer> whole_;
  CUdeviceptr address_ = 0;
};

inline CUdeviceptr address_of(const Buffer& buffer) {
  return static_cast<const DeviceBuffer&>(buffer).address();
}

// The device address of a tensor's first element; null for an absent tensor.
template <typename T>
T* pointer(const Tensor& tensor) {
  if (!tensor) return nullptr;
  return std::bit_cast<T*>(address_of(*tensor.buffer) + (tensor.offset * size_of(tensor.type)));
}

}  // namespace harken::kernels::cuda
