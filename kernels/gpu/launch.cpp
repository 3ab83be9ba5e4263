#include "gpu/launch.h"

#include <fmt/core.h>

#include <algorithm>

#include "harken/error.h"
#include "portable_kernels.h"

namespace harken::kernels::gpu {
namespace {

struct Signature {
  const char* kernel;
  std::vector<Argument> parameters;
};

const std::vector<Signature>& signatures() {
#define PARAMETER(type, name, slot) {#name, {}, #type},
#define SIGNATURE(kernel) {#kernel, {PARAMETERS_OF_##kernel(PARAMETER)}},
  static const std::vector<Signature> all{GPU_KERNELS(SIGNATURE)};
  return all;
}

[[noreturn]] void reject(std::string_view kernel, const char* fault, std::string_view name) {
  throw Error(ErrorCode::invalid_argument,
              fmt::format("the launch of {} {} '{}'", kernel, fault, name));
}

bool suits(const Argument& given, std::string_view type) {
  if (type == "Index" || type == "int") return std::holds_alternative<int64_t>(given.value);
  if (type == "float") return std::holds_alternative<float>(given.value);
  if (type == "Activation") return std::holds_alternative<Activation>(given.value);
  if (type == "Table" && std::holds_alternative<Packed>(given.value)) return true;
  const auto* tensor = std::get_if<Tensor>(&given.value);
  if (type == "Words" || type == "Results") {
    return tensor != nullptr ? tensor->type != DType::f16
                             : std::holds_alternative<Workspace>(given.value);
  }
  return tensor != nullptr && (tensor->type == DType::i32) == (type == "Indices");
}

}  // namespace

Launch::Launch(std::string_view name, const std::array<int64_t, 4>& extent,
               const std::vector<Argument>& given)
    : extent(extent) {
  const auto found = std::ranges::find(signatures(), name, &Signature::kernel);
  if (found == signatures().end()) reject(name, "finds no kernel", name);
  kernel = found->kernel;
  number = found - signatures().begin();
  arguments = found->parameters;
  for (Argument& parameter : arguments) {
    if (std::ranges::count(given, parameter.name, &Argument::name) != 1)
      reject(name, "needs one value for", parameter.name);
    parameter.value = std::ranges::find(given, parameter.name, &Argument::name)->value;
  }
  for (const Argument& one : given) {
    if (!suits(one, argument(one.name).type)) reject(name, "has the wrong type for", one.name);
  }
}

Launch::Launch(std::string_view name, const Groups& groups, const std::vector<Argument>& given)
    : Launch(name, std::array<int64_t, 4>{1, 1, 1, 1}, given) {
  this->groups = groups;
}

const Argument& Launch::argument(std::string_view name) const {
  const auto found = std::ranges::find(arguments, name, &Argument::name);
  if (found == arguments.end()) reject(kernel, "has no parameter", name);
  return *found;
}

int64_t Launch::pattern_elements() const {
  int64_t most = 0;
  for (const Argument& one : arguments) {
    if (one.type == "Pattern") most = std::max(most, std::get<Tensor>(one.value).elements());
  }
  return most;
}

}  // namespace harken::kernels::gpu
