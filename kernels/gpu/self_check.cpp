#include "gpu/self_check.h"

#include <fmt/core.h>

#include "core/planner.h"
#include "core/random_data.h"
#include "core/system.h"
#include "core/trial.h"
#include "core/tuning.h"

namespace harken::kernels {
namespace {

Program probes(const Device& device) {
  const DType type = device.info().activation;
  Program program(type);
  for (const Panels::Format& format : {Panels::Format{WeightFormat::f16, 136, 96},
                                       {WeightFormat::int8, 136, 96},
                                       {WeightFormat::int4, 136, 96, 32, true}}) {
    const PackedMatrix weights = device.pack(random_matrix(format, 1, 0), format.format);
    for (const int64_t rows : {1, 133}) {
      program.linear(program.scratch(type, {rows, format.columns}), weights,
                     {.bias = program.scratch(DType::f32, {format.rows})});
    }
  }
  const auto heads = [&] { return program.scratch(type, {1, 75, 2 * head_width}); };
  program.attention(heads(), heads(), heads());
  return program;
}

}  // namespace

std::string self_check(const std::shared_ptr<Backend>& backend) {
  constexpr const char* cache_kind = "checked";
  const std::string key = device_key(backend->info());
  if (read_cached(cache_kind, key)) return {};
  try {
    const Device device(backend);
    for (const Step& step : plan_without_memory(probes(device).recording())) {
      std::string fault =
          Trial::disagreement(device, {&step, 1}, backend->variants(step.operation).at(0));
      if (!fault.empty()) return fault;
    }
  } catch (const Error& error) {
    return error.what();
  }
  write_cached(cache_kind, key, "passed");
  return {};
}

std::shared_ptr<Backend> open_checked(const NextTier& next_tier) {
  std::string fault, failure;
  std::vector<std::string> warnings;
  while (std::shared_ptr<Backend> backend = next_tier(fault, warnings)) {
    fault = self_check(backend);
    if (fault.empty()) return backend;
    const DeviceInfo& info = backend->info();
    failure = fmt::format("{} failed its check of the tier {} ({})", info.id, info.tier, fault);
    warnings.push_back(failure + ", so it uses a slower one; updating its driver may help");
  }
  throw Error(ErrorCode::no_device, failure + "; update its driver or choose another device");
}

}  // namespace harken::kernels
