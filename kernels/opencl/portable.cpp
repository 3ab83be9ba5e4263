// Launches of portable kernels, each of which cl/portable.cl wraps.
#include <fmt/core.h>

#include "gpu/interleave.h"
#include "opencl/panels.h"
#include "opencl/plan.h"
#include "portable_kernels.h"

namespace harken::kernels::opencl {
namespace {

HARKEN_OPENCL_SOURCE(group);
HARKEN_OPENCL_SOURCE(pick);
HARKEN_OPENCL_SOURCE(portable);

#define DECLARE(kernel) HARKEN_OPENCL_SOURCE(kernel);
#define SOURCE(kernel) kernel##_source,
GPU_KERNELS(DECLARE)
constexpr std::array kernel_sources{GPU_KERNELS(SOURCE)};

// Passes an argument to the wrapper, and returns how that hands it on.
std::string pass(Launch& launch, const gpu::Argument& argument) {
  std::string name(argument.name);
  const gpu::Value& value = argument.value;
  if (const auto* real = std::get_if<float>(&value)) {
    launch.declare("float " + name).real(name.c_str(), *real);
  } else if (const auto* index = std::get_if<int64_t>(&value)) {
    launch.declare("int " + name).integers({{name.c_str(), *index}});
  } else if (const auto* activation = std::get_if<Activation>(&value)) {
    launch.declare("int " + name).integers({{name.c_str(), static_cast<int>(*activation)}});
  } else if (const auto* workspace = std::get_if<gpu::Workspace>(&value)) {
    launch.declare("global int* " + name).workspace(name.c_str(), workspace->bytes);
  } else {
    const auto* packed = std::get_if<gpu::Packed>(&value);
    // An Input may be the very tensor that the kernel writes.
    const bool apart = !argument.is_written() && argument.type != "Input";
    launch.declare(fmt::format("{}({})", apart ? "INPUT" : "TENSOR", name));
    launch.tensor(name.c_str(), packed != nullptr ? operand_of(**packed) : std::get<Tensor>(value));
    const bool words = argument.type == "Words" || argument.type == "Results";
    return fmt::format("{}({})", words ? "WORDS" : "OPEN", name);
  }
  return name;
}

}  // namespace

Launch plan(const Hardware& hardware, const gpu::Launch& op) {
  const gpu::Groups& groups = op.groups;
  const int threads = usual_group(hardware);
  const int64_t quads = op.packets(4);
  const Interleaving order(ceil_div(quads, threads), int64_t{4} * threads, op.pattern_elements());
  // On a GPU even one row's norm is worth specialising, because a decoder step waits for each.
  Launch launch = groups.count > 0 ? Launch(portable_source, groups.count, groups.threads,
                                            hardware.planned_as != DeviceKind::software)
                                   : Launch(portable_source, order.groups, threads,
                                            worth_specialising(hardware, quads * 4));
  launch.integers(
      {{"packets", quads}, {"planes", op.extent[1]}, {"rows", op.extent[2]}, {"zero", 0}});
  launch.integers(
      {{"per_row", ceil_div(op.extent[3], 4)}, {"turns", order.turns}, {"period", order.period}});
  std::string parameters, arguments;
  for (const gpu::Argument& argument : op.arguments) {
    parameters += fmt::format(", {} {}", argument.type, argument.name);
    arguments += ", " + pass(launch, argument);
  }
  launch.define("NAME", op.kernel).define("PARAMETERS", parameters).define("ARGUMENTS", arguments);
  if (groups.count > 0) {
    launch.define("ITEMS", groups.items).define("SHARED_FLOATS", groups.shared_floats);
    launch.append(group_source.text()).append(pick_source.text());
  }
  return launch.append(kernel_sources[op.number].text());
}

}  // namespace harken::kernels::opencl
