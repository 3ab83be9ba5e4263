// NVIDIA's driver, loaded at run time.
#pragma once

#include <cuda.h>

#include <string>

namespace harken::kernels::cuda {

// cuda.h turns some of these names into versioned ones, here and wherever they are used.
// clang-format off
#define HARKEN_CUDA_FUNCTIONS(X) \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorString) X(cuDeviceGetCount) X(cuDeviceGet) \
  X(cuDeviceGetName) X(cuDeviceGetUuid) X(cuDeviceGetAttribute) X(cuDeviceTotalMem) \
  X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) X(cuCtxPushCurrent) \
  X(cuCtxPopCurrent) X(cuCtxGetStreamPriorityRange) X(cuModuleLoadData) X(cuModuleUnload) \
  X(cuModuleGetFunction) X(cuFuncGetAttribute) X(cuFuncSetAttribute) X(cuMemGetInfo) \
  X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemFreeHost) X(cuMemsetD8Async) \
  X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpy2DAsync) X(cuStreamCreateWithPriority) \
  X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamBeginCapture) X(cuStreamEndCapture) \
  X(cuGraphInstantiateWithFlags) X(cuGraphDestroy) X(cuGraphExecDestroy) X(cuGraphLaunch) \
  X(cuLaunchKernelEx) X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventElapsedTime) \
  X(cuTensorMapEncodeTiled)
// clang-format on

struct Api {
#define HARKEN_CUDA_DECLARE(name) \
  decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  HARKEN_CUDA_FUNCTIONS(HARKEN_CUDA_DECLARE)
#undef HARKEN_CUDA_DECLARE

  bool present = false;  // There is a driver, and it may have devices.
  std::string problem;   // Why a present driver cannot be used.
  std::string version;
};

const Api& api();

// Throws unless `status` is success. `action` completes "CUDA could not ...".
void check(CUresult status, const char* action);

}  // namespace harken::kernels::cuda
