#include "harken/kernels/tune.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/device_state.h"
#include "core/planner.h"
#include "core/trial.h"

namespace harken::kernels {
namespace {

// A smaller gain may be noise.
constexpr double clearly_faster = 0.95;

struct Rival {
  Variant variant;
  double seconds = 0;
};

// Those that beat the default twice, interleaved with it, fastest first.
std::vector<Rival> faster_rivals(const Device& device, std::span<const Step> unit,
                                 const std::vector<Variant>& offered, double budget, Tuned& tuned) {
  Trial trial(device, unit, true);
  const Variant& usual = offered.front();
  tuned.default_seconds = trial.seconds(usual.name, budget);
  std::vector<Rival> rivals;
  for (const Variant& variant : std::span(offered).subspan(1)) {
    if (variant.precision > usual.precision) continue;
    try {
      const double first = trial.seconds(variant.name, budget);
      if (first > clearly_faster * tuned.default_seconds) continue;
      tuned.default_seconds = std::min(tuned.default_seconds, trial.seconds(usual.name, budget));
      rivals.push_back({variant, std::max(first, trial.seconds(variant.name, budget))});
    } catch (const Error& error) {
      tuned.rejections.push_back(fmt::format("{} failed: {}", variant.name, error.what()));
    }
  }
  std::erase_if(rivals, [&](const Rival& rival) {
    return rival.seconds > clearly_faster * tuned.default_seconds;
  });
  std::sort(rivals.begin(), rivals.end(),
            [](const Rival& a, const Rival& b) { return a.seconds < b.seconds; });
  return rivals;
}

Tuned tune_unit(const Device& device, std::span<const Step> unit,
                const std::vector<Variant>& offered, double budget) {
  Tuned tuned{
      .operation = signature(unit), .default_variant = offered[0].name, .variant = offered[0].name};
  const std::vector<Rival> rivals = faster_rivals(device, unit, offered, budget, tuned);
  tuned.seconds = tuned.default_seconds;
  for (const Rival& rival : rivals) {
    std::string fault = Trial::disagreement(device, unit, rival.variant);
    if (fault.empty()) {
      tuned.variant = rival.variant.name;
      tuned.seconds = rival.seconds;
      break;
    }
    tuned.rejections.push_back(std::move(fault));
  }
  return tuned;
}

}  // namespace

std::vector<Tuned> tune(const Device& device, const Program& program, const TuneOptions& options) {
  const Device::State& state = device.state();
  check_owners(program.recording(), *state.backend);
  const std::vector<Step> steps = plan_without_memory(program.recording());
  std::vector<Tuned> results;
  for (size_t i = 0; i < steps.size(); ++i) {
    const std::vector<Variant> offered = state.backend->variants(steps[i].operation);
    const std::span<const Step> unit = tuning_unit(steps, i);
    if (offered.size() < 2 || !can_try(steps[i].operation) || !state.tuning->first_visit(unit))
      continue;
    results.push_back(tune_unit(device, unit, offered, options.seconds));
    state.tuning->record(device.info(), unit, results.back().variant);
  }
  return results;
}

}  // namespace harken::kernels
