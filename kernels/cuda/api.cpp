#include "cuda/api.h"

#include <fmt/core.h>

#include "core/system.h"
#include "harken/error.h"

namespace harken::kernels::cuda {
namespace {

const char* describe(const Api& functions, CUresult status) {
  const char* text = nullptr;
  functions.cuGetErrorString(status, &text);
  return text != nullptr ? text : "unknown error";
}

Api load() {
  Api loaded;
  const base::SharedLibrary library({"libcuda.so.1", "nvcuda.dll"});
  if (!library) return loaded;
  bool complete = true;
#define HARKEN_CUDA_TEXT(name) #name
#define HARKEN_CUDA_LOAD(name)                                                                   \
  loaded.name = reinterpret_cast<decltype(loaded.name)>(library.symbol(HARKEN_CUDA_TEXT(name))); \
  complete = complete && loaded.name != nullptr;
  HARKEN_CUDA_FUNCTIONS(HARKEN_CUDA_LOAD)

  int version = 0;
  if (loaded.cuDriverGetVersion == nullptr || loaded.cuDriverGetVersion(&version) != CUDA_SUCCESS) {
    return loaded;
  }
  loaded.version = fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10);
  const CUresult status = loaded.cuInit(0);
  loaded.present = status != CUDA_ERROR_NO_DEVICE && status != CUDA_ERROR_STUB_LIBRARY;
  if (!complete || version / 1000 < CUDA_VERSION / 1000) {
    loaded.problem =
        fmt::format("the NVIDIA driver offers {}, and this build needs {}.{}; update the driver",
                    loaded.version, CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
  } else if (status != CUDA_SUCCESS) {
    loaded.problem = fmt::format("the NVIDIA driver did not start ({}); see what nvidia-smi says",
                                 describe(loaded, status));
  }
  return loaded;
}

}  // namespace

const Api& api() {
  static const Api loaded = load();
  return loaded;
}

void check(CUresult status, const char* action) {
  if (status == CUDA_SUCCESS) return;
  if (status == CUDA_ERROR_OUT_OF_MEMORY) {
    throw Error(
        ErrorCode::out_of_memory,
        fmt::format("CUDA could not {}: out of memory; use a smaller model or batch, or close "
                    "other programs that use the GPU",
                    action));
  }
  // After a kernel's fault every later call in the process fails too.
  throw Error(ErrorCode::device_failure,
              fmt::format("CUDA could not {}: {}; start the program again, and if this recurs "
                          "update the driver or choose another device",
                          action, describe(api(), status)));
}

}  // namespace harken::kernels::cuda
