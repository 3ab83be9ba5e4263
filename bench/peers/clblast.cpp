#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>

#include <array>
#include <memory>
#include <stdexcept>

#include "contestant.h"

namespace harken::peers {
namespace {

void check(int status) {
  if (status != 0) throw std::runtime_error("CLBlast: error " + std::to_string(status));
}

// Devices are numbered through the platforms, as our back end numbers them.
cl_device_id nth_device(int index) {
  std::array<cl_platform_id, 16> platforms{};
  check(clGetPlatformIDs(platforms.size(), platforms.data(), nullptr));
  for (cl_platform_id platform : platforms) {
    std::array<cl_device_id, 64> devices{};
    if (platform == nullptr) break;
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, devices.size(), devices.data(), nullptr);
    for (cl_device_id device : devices) {
      if (device != nullptr && index-- == 0) return device;
    }
  }
  throw std::runtime_error("CLBlast: no such device");
}

// One context for the whole run, because CLBlast compiles its kernels again for each.
cl_context context_of(cl_device_id device) {
  static cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  return context;
}

using Memory = std::shared_ptr<std::remove_pointer_t<cl_mem>>;

Memory upload(cl_context context, std::vector<float> values) {
  cl_int status = 0;
  cl_mem memory = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, values.size() * sizeof(float),
                                 values.data(), &status);
  check(status);
  return {memory, clReleaseMemObject};
}

}  // namespace

Contestant clblast(int index, const Problem& problem) {
  cl_device_id device = nth_device(index);
  cl_context context = context_of(device);
  const std::shared_ptr<std::remove_pointer_t<cl_command_queue>> queue(
      clCreateCommandQueue(context, device, 0, nullptr), clReleaseCommandQueue);
  const size_t m = problem.m, n = problem.n, k = problem.k;
  constexpr auto layout = CLBlastLayoutRowMajor;
  constexpr auto plain = CLBlastTransposeNo;
  // With a buffer to keep, CLBlast does not allocate in each call.
  size_t spare_bytes = 0;
  cl_command_queue handle = queue.get();
  check(CLBlastSGemmTempBufferSize(layout, plain, plain, m, n, k, 0, k, 0, n, 0, n, &handle,
                                   &spare_bytes));
  const Memory spare = upload(context, std::vector<float>((spare_bytes / sizeof(float)) + 1));
  const Memory a = upload(context, problem.a);
  const Memory b = upload(context, problem.b);
  const Memory c = upload(context, std::vector<float>(m * n));
  return {
      "CLBlast",
      [=](int times) {
        cl_command_queue target = queue.get();
        for (int i = 0; i < times; ++i) {
          check(CLBlastSgemmWithTempBuffer(layout, plain, plain, m, n, k, 1, a.get(), 0, k, b.get(),
                                           0, n, 0, c.get(), 0, n, &target, nullptr, spare.get()));
        }
        check(clFinish(target));
      },
      [=] {
        std::vector<float> values(m * n);
        check(clEnqueueReadBuffer(queue.get(), c.get(), CL_TRUE, 0, m * n * sizeof(float),
                                  values.data(), 0, nullptr, nullptr));
        return values;
      }};
}

}  // namespace harken::peers
