// From a program to an executable: ownership checks, variants, scratch memory, the back end.
#include <algorithm>

#include "core/device_state.h"
#include "core/operands.h"
#include "core/planner.h"
#include "core/require.h"

namespace harken::kernels {
namespace {

bool has_variant(const std::vector<Variant>& variants, const std::string& name) {
  return std::any_of(variants.begin(), variants.end(),
                     [&](const Variant& variant) { return variant.name == name; });
}

void check_variant(const std::vector<Variant>& offered, const std::string& name) {
  if (has_variant(offered, name)) return;
  std::string names;
  for (const Variant& variant : offered) names += (names.empty() ? "" : ", ") + variant.name;
  refuse("compile", "no operation has the variant '{}'; there are: {}", name, names);
}

}  // namespace

void check_owners(const Recording& recording, const Backend& backend) {
  for (Operation operation : recording.operations) {
    const Footprint touched = footprint(operation);
    for (const auto* tensors : {&touched.reads, &touched.writes}) {
      for (const Tensor& tensor : *tensors) {
        if (belongs_to(tensor.buffer, backend) || recording.scratch.contains(tensor.buffer))
          continue;
        refuse(name_of(operation),
               "the tensor {} is another device's, or another program's scratch", describe(tensor));
      }
    }
    const auto* panels = operands(operation).panels;
    require(panels == nullptr || belongs_to(*panels, backend), name_of(operation),
            "the packed matrix is another device's");
  }
}

std::vector<Variant> Device::variants(const Program& program) const {
  check_owners(program.recording(), *state_->backend);
  std::vector<Variant> all;
  for (const Operation& operation : program.recording().operations) {
    for (const Variant& variant : state_->backend->variants(operation)) {
      const auto known = std::find_if(
          all.begin(), all.end(), [&](const Variant& other) { return other.name == variant.name; });
      if (known == all.end()) {
        all.push_back(variant);
      } else {
        known->precision = std::max(known->precision, variant.precision);
      }
    }
  }
  return all;
}

Executable Device::compile(const Program& program, const CompileOptions& options) const {
  Backend& backend = *state_->backend;
  const Recording& recording = program.recording();
  check_owners(recording, backend);
  if (!options.variant.empty()) check_variant(variants(program), options.variant);

  auto compiled = std::make_shared<Compiled>();
  compiled->backend = state_->backend;
  {
    const std::lock_guard lock(state_->arena_mutex);
    Arena own;
    Arena& arena = options.arena != nullptr ? *options.arena : own;
    for (const auto& buffer : arena.buffers) {
      require(belongs_to(buffer, backend), "compile", "the arena is another device's");
    }
    compiled->steps =
        plan(recording, arena, [&](size_t bytes) { return state_->allocate("compile", bytes); });
  }
  std::vector<Step>& steps = compiled->steps;
  for (size_t i = 0; i < steps.size(); ++i) {
    const std::vector<Variant> offered = backend.variants(steps[i].operation);
    std::string name = options.variant;
    if (offered.size() > 1 && !has_variant(offered, name)) {
      name = state_->tuning->winner(info(), tuning_unit(steps, i));
    }
    steps[i].variant = has_variant(offered, name) ? name : offered.at(0).name;
  }
  if (!compiled->steps.empty()) compiled->replay = backend.compile(compiled->steps);
  return compiled;
}

}  // namespace harken::kernels
