#include "opencl/launch.h"

#include <fmt/core.h>

namespace harken::kernels::opencl {

Launch::Launch(const Source& source, int64_t groups, int group_size, bool specialised)
    : source_(source), groups_(groups), group_size_(group_size), specialised_(specialised) {
  define("GROUP", group_size);
}

Launch& Launch::define(const char* name, int value) {
  defines_ += fmt::format("#define {} {}\n", name, value);
  return *this;
}

Launch& Launch::rolled(bool value) {
  rolled_ = value;
  return *this;
}

Launch& Launch::tensor(const char* name, const Operand& operand) {
  defines_ += specialised_ ? fmt::format("#define {}_KIND {}, {}\n", name,
                                         static_cast<int>(operand.view.type),
                                         static_cast<int>(operand.view.layout))
                           : fmt::format("#define {0}_KIND {0}_view.type, {0}_view.layout\n", name);
  arguments_.emplace_back(operand.memory);
  arguments_.emplace_back(operand.view);
  return *this;
}

Launch& Launch::integer(int64_t value) {
  arguments_.emplace_back(static_cast<int32_t>(value));
  return *this;
}

Launch& Launch::real(float value) {
  arguments_.emplace_back(value);
  return *this;
}

Launch& Launch::workspace(size_t bytes) {
  workspace_bytes_ = bytes;
  arguments_.emplace_back(Workspace{});
  return *this;
}

BoundKernel Launch::bind(Context& context, cl_mem workspace) const {
  // Unrolling is what keeps a GPU's arrays in registers; on a CPU it only slows the compiler.
  const bool unroll = !rolled_ && context.hardware().planned_as != DeviceKind::software;
  BoundKernel bound{.name = source_.name,
                    .kernel = context.kernel(
                        source_, fmt::format("#define UNROLL_LOOPS {:d}\n{}", unroll, defines_)),
                    .items = static_cast<size_t>(groups_ * group_size_),
                    .group_size = static_cast<size_t>(group_size_)};
  cl_uint index = 0;
  for (auto argument : arguments_) {
    if (std::holds_alternative<Workspace>(argument)) argument = workspace;
    std::visit(
        [&]<typename T>(const T& value) {
          // NOLINTNEXTLINE(bugprone-sizeof-expression): a buffer is passed as its handle.
          check(cl().SetKernelArg(bound.kernel.get(), index++, sizeof(T),
                                  static_cast<const void*>(&value)),
                "passing a kernel's arguments");
        },
        argument);
  }
  return bound;
}

}  // namespace harken::kernels::opencl
