#include "opencl/launch.h"

#include <fmt/core.h>

#include <algorithm>

namespace harken::kernels::opencl {
namespace {

// The last word of each parameter in a list, which is its name also in TENSOR(x) and INPUT(x).
std::vector<std::string> names_in(std::string_view list) {
  std::vector<std::string> names;
  for (size_t begin = 0, end = 0; begin < list.size(); begin = end + 1) {
    end = std::min(list.find(',', begin), list.size());
    const size_t last = list.find_last_not_of(')', end - 1);
    const size_t before = list.find_last_of(" (", last);
    names.emplace_back(list.substr(before + 1, last - before));
  }
  return names;
}

}  // namespace

Launch::Launch(const Source& source, int64_t groups, int group_size, bool specialised)
    : name_(source.name),
      text_(source.text()),
      groups_(groups),
      group_size_(group_size),
      specialised_(specialised) {
  define("GROUP", group_size);
}

Launch& Launch::define(const char* name, const std::string& text) {
  defines_ += fmt::format("#define {} {}\n", name, text);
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
  arguments_.insert_or_assign(name, operand);
  return *this;
}

Launch& Launch::integers(std::initializer_list<std::pair<const char*, int64_t>> values) {
  for (const auto& [name, value] : values)
    arguments_.insert_or_assign(name, static_cast<int32_t>(value));
  return *this;
}

Launch& Launch::real(const char* name, float value) {
  arguments_.insert_or_assign(name, value);
  return *this;
}

Launch& Launch::workspace(const char* name, size_t bytes) {
  workspace_bytes_ = bytes;
  arguments_.insert_or_assign(name, gpu::Workspace{});
  return *this;
}

Launch& Launch::append(std::string_view text) {
  text_ += text;
  return *this;
}

Launch& Launch::declare(const std::string& parameter) {
  more_parameters_ += parameter + ", ";
  return *this;
}

std::vector<std::string> Launch::parameters() const {
  const size_t begin = text_.find('(', text_.find("\nKERNEL ")) + 1;
  std::vector<std::string> names =
      names_in(more_parameters_ + text_.substr(begin, text_.find(") {", begin) - begin));
  const auto mismatch = [&](const char* fault, const std::string& name) {
    throw Error(ErrorCode::device_failure,
                fmt::format("the kernel {} {} '{}'", name_, fault, name));
  };
  for (const auto& [name, value] : arguments_) {
    if (std::ranges::count(names, name) == 0) mismatch("has no parameter", name);
  }
  for (const std::string& name : names) {
    if (!arguments_.contains(name)) mismatch("was given no", name);
  }
  return names;
}

BoundKernel Launch::bind(Context& context, cl_mem workspace) const {
  // Unrolling is what keeps a GPU's arrays in registers; on a CPU it only slows the compiler.
  const bool unroll = !rolled_ && context.hardware().planned_as != DeviceKind::software;
  const std::string defines =
      fmt::format("#define UNROLL_LOOPS {:d}\n#define MORE_PARAMETERS {}\n{}", unroll,
                  more_parameters_, defines_);
  BoundKernel bound{.name = name_,
                    .kernel = context.kernel(name_, defines, text_),
                    .items = static_cast<size_t>(groups_ * group_size_),
                    .group_size = static_cast<size_t>(group_size_)};
  cl_uint index = 0;
  const auto pass = [&]<typename T>(const T& value) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a buffer is passed as its handle.
    check(
        cl().SetKernelArg(bound.kernel.get(), index++, sizeof(T), static_cast<const void*>(&value)),
        "passing a kernel's arguments");
  };
  for (const std::string& name : parameters()) {
    const auto& argument = arguments_.at(name);
    if (const auto* operand = std::get_if<Operand>(&argument)) {
      pass(operand->memory);
      pass(operand->view);
    } else if (std::holds_alternative<gpu::Workspace>(argument)) {
      pass(workspace);
    } else {
      std::holds_alternative<int32_t>(argument) ? pass(std::get<int32_t>(argument))
                                                : pass(std::get<float>(argument));
    }
  }
  return bound;
}

}  // namespace harken::kernels::opencl
