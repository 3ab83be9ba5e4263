// The OpenCL 1.2 entry points, found in the ICD loader at run time, and owners for its handles.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace harken::kernels::opencl {

#define HARKEN_OPENCL_FUNCTIONS(X) \
  X(BuildProgram)                  \
  X(CreateBuffer)                  \
  X(CreateCommandQueue)            \
  X(CreateContext)                 \
  X(CreateKernel)                  \
  X(CreateProgramWithBinary)       \
  X(CreateProgramWithSource)       \
  X(EnqueueNDRangeKernel)          \
  X(EnqueueReadBuffer)             \
  X(EnqueueWriteBuffer)            \
  X(Finish)                        \
  X(Flush)                         \
  X(GetDeviceIDs)                  \
  X(GetDeviceInfo)                 \
  X(GetEventProfilingInfo)         \
  X(GetPlatformIDs)                \
  X(GetPlatformInfo)               \
  X(GetProgramBuildInfo)           \
  X(GetProgramInfo)                \
  X(ReleaseCommandQueue)           \
  X(ReleaseContext)                \
  X(ReleaseEvent)                  \
  X(ReleaseKernel)                 \
  X(ReleaseMemObject)              \
  X(ReleaseProgram)                \
  X(SetKernelArg)

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name.
#define HARKEN_DECLARE(name) decltype(&cl##name) name = nullptr;
  HARKEN_OPENCL_FUNCTIONS(HARKEN_DECLARE)
#undef HARKEN_DECLARE
  bool loaded = false;  // Whether all of them were found.
};

const Api& cl();

// Throws unless `status` is success. `doing` completes "OpenCL failed while ...".
void check(cl_int status, std::string_view doing);

struct Release {
  void operator()(cl_command_queue queue) const { cl().ReleaseCommandQueue(queue); }
  void operator()(cl_context context) const { cl().ReleaseContext(context); }
  void operator()(cl_event event) const { cl().ReleaseEvent(event); }
  void operator()(cl_kernel kernel) const { cl().ReleaseKernel(kernel); }
  void operator()(cl_mem memory) const { cl().ReleaseMemObject(memory); }
  void operator()(cl_program program) const { cl().ReleaseProgram(program); }
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

// Calls one of the clCreate functions, whose last parameter receives the status.
template <typename Function, typename... Arguments>
auto create(std::string_view doing, Function function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  const auto handle = function(arguments..., &status);
  Owned<std::remove_const_t<decltype(handle)>> owner(handle);
  check(status, doing);
  return owner;
}

// The text that one of the clGet*Info functions gives, without outer spaces; empty on failure.
template <typename Function, typename... Arguments>
std::string query_text(Function function, Arguments... arguments) {
  size_t size = 0;
  if (function(arguments..., 0, nullptr, &size) != CL_SUCCESS) return {};
  std::string text(size, '\0');
  if (function(arguments..., size, text.data(), nullptr) != CL_SUCCESS) return {};
  text.erase(text.find_last_not_of(std::string_view(" \n\0", 3)) + 1);
  text.erase(0, text.find_first_not_of(" \n"));
  return text;
}

}  // namespace harken::kernels::opencl
