#include "opencl/context.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/system.h"

namespace harken::kernels::opencl {
namespace {

HARKEN_OPENCL_SOURCE(prelude);

// Some compilers print their warnings on standard error.
constexpr const char* build_options = "-cl-std=CL1.2 -w";
constexpr const char* cache_kind = "opencl";

// Empty where the driver has none to give.
std::string binary_of(cl_program program) {
  size_t size = 0;
  if (cl().GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr) !=
      CL_SUCCESS) {
    return {};
  }
  std::string binary(size, '\0');
  char* data = binary.data();
  const cl_int status = cl().GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof data,
                                            static_cast<void*>(&data), nullptr);
  return status == CL_SUCCESS ? binary : std::string();
}

std::string first_error(const std::string& log) {
  const size_t error = log.find("error");
  const size_t begin = error == std::string::npos ? 0 : log.rfind('\n', error) + 1;
  return log.substr(begin, log.find('\n', begin) - begin);
}

}  // namespace

Context::Context(Hardware hardware) : hardware_(std::move(hardware)) {
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(hardware_.platform), 0};
  context_ = create("opening the device", cl().CreateContext, properties.data(), 1,
                    &hardware_.device, nullptr, nullptr);
  uploads_ = queue(0);
}

Owned<cl_command_queue> Context::queue(cl_command_queue_properties properties) const {
  return create("making a queue", cl().CreateCommandQueue, context_.get(), hardware_.device,
                properties);
}

Owned<cl_mem> Context::allocate(size_t bytes, std::span<const std::byte> contents) const {
  const std::string doing = fmt::format("allocating {} bytes", bytes);
  Owned<cl_mem> memory =
      create(doing, cl().CreateBuffer, context_.get(), CL_MEM_READ_WRITE, bytes, nullptr);
  check(cl().EnqueueWriteBuffer(uploads_.get(), memory.get(), CL_TRUE, 0, contents.size(),
                                contents.data(), 0, nullptr, nullptr),
        doing);
  // A blocking write promises only that the host's copy is free again.
  check(cl().Finish(uploads_.get()), doing);
  return memory;
}

Owned<cl_mem> Context::allocate(size_t bytes) const {
  return allocate(bytes, std::array<std::byte, 4>{});
}

Owned<cl_kernel> Context::kernel(const char* name, const std::string& defines,
                                 std::string_view text) {
  const std::lock_guard lock(mutex_);
  Owned<cl_program>& program = programs_[name + defines];
  if (!program)
    program = build(name, fmt::format("{}{}\n#line 1\n{}", defines, prelude_source.text(), text));
  return create("making a kernel", cl().CreateKernel, program.get(), name);
}

Owned<cl_program> Context::build(const char* name, const std::string& text) const {
  const std::string key =
      fmt::format("{}\n{}\n{}\n{}\n{}", hardware_.info.name, hardware_.info.driver,
                  query_text(cl().GetPlatformInfo, hardware_.platform, CL_PLATFORM_VERSION),
                  build_options, text);
  if (const auto binary = read_cached(cache_kind, key)) {
    if (Owned<cl_program> program = load(*binary)) return program;
  }
  Owned<cl_program> program = compile(name, text);
  if (const std::string binary = binary_of(program.get()); !binary.empty()) {
    write_cached(cache_kind, key, binary);
  }
  return program;
}

// Null when the driver refuses the binary.
Owned<cl_program> Context::load(const std::string& binary) const {
  const size_t size = binary.size();
  const auto* data = reinterpret_cast<const unsigned char*>(binary.data());
  Owned<cl_program> program(cl().CreateProgramWithBinary(context_.get(), 1, &hardware_.device,
                                                         &size, &data, nullptr, nullptr));
  if (program && cl().BuildProgram(program.get(), 1, &hardware_.device, build_options, nullptr,
                                   nullptr) != CL_SUCCESS) {
    program.reset();
  }
  return program;
}

Owned<cl_program> Context::compile(const char* name, const std::string& text) const {
  const char* data = text.c_str();
  Owned<cl_program> program =
      create("making a program", cl().CreateProgramWithSource, context_.get(), 1, &data, nullptr);
  const cl_int status =
      cl().BuildProgram(program.get(), 1, &hardware_.device, build_options, nullptr, nullptr);
  if (status != CL_SUCCESS) {
    const std::string log =
        query_text(cl().GetProgramBuildInfo, program.get(), hardware_.device, CL_PROGRAM_BUILD_LOG);
    check(status, fmt::format("compiling {} ({})", name, first_error(log)));
  }
  return program;
}

}  // namespace harken::kernels::opencl
