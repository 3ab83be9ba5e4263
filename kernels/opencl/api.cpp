#include "opencl/api.h"

#include <fmt/core.h>

#include "core/system.h"
#include "harken/error.h"

namespace harken::kernels::opencl {
namespace {

Api load() {
  Api api;
  const base::SharedLibrary loader({"libOpenCL.so.1", "libOpenCL.so", "OpenCL.dll",
                                    "/System/Library/Frameworks/OpenCL.framework/OpenCL"});
  if (!loader) return api;
  api.loaded = true;
#define HARKEN_FIND(name)                                                     \
  api.name = reinterpret_cast<decltype(api.name)>(loader.symbol("cl" #name)); \
  api.loaded = api.loaded && api.name != nullptr;
  HARKEN_OPENCL_FUNCTIONS(HARKEN_FIND)
#undef HARKEN_FIND
  return api;
}

}  // namespace

const Api& cl() {
  static const Api api = load();
  return api;
}

void check(cl_int status, std::string_view doing) {
  if (status == CL_SUCCESS) return;
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY) {
    throw Error(ErrorCode::out_of_memory,
                fmt::format("the OpenCL device ran out of memory while {}; use a smaller model or "
                            "batch, or narrower weights",
                            doing));
  }
  // NVIDIA's driver gives this for both causes.
  if (status == CL_OUT_OF_RESOURCES) {
    throw Error(ErrorCode::device_failure,
                fmt::format("the OpenCL device's memory was full or a kernel failed while {}; use "
                            "a smaller model or batch, update the driver or choose another device",
                            doing));
  }
  throw Error(ErrorCode::device_failure,
              fmt::format("OpenCL failed with error {} while {}; update the driver or choose "
                          "another device",
                          status, doing));
}

}  // namespace harken::kernels::opencl
