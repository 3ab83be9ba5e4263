#include "runtime/placement.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <sstream>

#include "base/text.h"

namespace harken::runtime {
namespace {

using kernels::DeviceInfo;
using kernels::DeviceKind;
using kernels::Rounding;
using kernels::WeightFormat;

constexpr size_t megabyte = 1'000'000;

bool is_gpu(const DeviceInfo& device) { return device.kind >= DeviceKind::integrated_gpu; }

// Each GPU once, through its fastest back end. A CPU beside them would hold their results up.
std::vector<std::string> every_gpu() {
  std::vector<std::string> ids;
  std::set<std::string> seen;
  for (const DeviceInfo& device : kernels::list_devices()) {
    if (!is_gpu(device) || !device.problem.empty()) continue;
    if (seen.insert(device.uuid.empty() ? device.id : device.uuid).second) ids.push_back(device.id);
  }
  if (ids.empty()) ids.emplace_back("auto");  // The CPU, with a warning of each unusable GPU.
  return ids;
}

std::vector<std::string> device_names(const std::string& list) {
  std::vector<std::string> names;
  std::istringstream parts(list);
  for (std::string name; std::getline(parts, name, ',');) {
    name = base::folded(name);
    if (name == "all") return every_gpu();
    if (!name.empty()) names.push_back(name);
  }
  if (names.empty()) names.emplace_back("auto");
  return names;
}

Rounding rounding_for(const DeviceInfo& device, Weights weights, bool wanted) {
  const auto has = [&](Rounding one) { return std::ranges::count(device.roundings, one) > 0; };
  if (weights == Weights::fp8) {
    if (has(Rounding::fp8)) return Rounding::fp8;
    throw Error(ErrorCode::invalid_argument,
                fmt::format("{} ({}) has no fp8 products; choose auto or int8 weights", device.id,
                            device.name));
  }
  return wanted && has(Rounding::int8) ? Rounding::int8 : Rounding::none;
}

}  // namespace

std::vector<kernels::Device> open_devices(const EngineOptions& options) {
  std::vector<kernels::Device> devices;
  std::set<std::string> ids;
  for (const std::string& name : device_names(options.device)) {
    kernels::Device device(name, {.threads = options.threads});
    if (ids.insert(device.info().id).second) devices.push_back(std::move(device));
  }
  return devices;
}

size_t memory_budget(const DeviceInfo& device, const EngineOptions& options) {
  const size_t free = device.free_bytes > 0 ? device.free_bytes : device.memory_bytes;
  return options.max_memory > 0 ? options.max_memory : free / 10 * 9;
}

std::optional<WeightFormat> format_of(Weights weights) {
  constexpr std::array formats{WeightFormat::f32, WeightFormat::f16, WeightFormat::int8,
                               WeightFormat::int4, WeightFormat::f16};
  if (weights == Weights::automatic) return std::nullopt;
  return formats[static_cast<int>(weights) - static_cast<int>(Weights::f32)];
}

const char* format_name(WeightFormat format) {
  constexpr std::array names{"f32", "f16", "int8", "int4"};
  return names[static_cast<size_t>(format)];
}

std::string weights_name(const LoadOptions& options) {
  const std::string rest = format_name(options.format);
  const std::string encoder = options.rounding == Rounding::fp8 ? "fp8" : "int8";
  return options.rounding == Rounding::none || encoder == rest ? rest : encoder + "+" + rest;
}

LoadOptions plan_load(const kernels::Device& device, const StoredModel& model,
                      const EngineOptions& options) {
  const DeviceInfo& info = device.info();
  const auto unused = [device, budget = memory_budget(info, options)] {
    return budget - std::min(budget, device.allocated_bytes());
  };
  const auto needed = [&](WeightFormat format) {
    return model.least_bytes(format, options.beam_size);
  };

  // Widening a quantised file would bring back nothing that it lost.
  const WeightFormat usual = info.kind == DeviceKind::cpu ? WeightFormat::int8 : WeightFormat::f16;
  WeightFormat format = format_of(options.weights).value_or(std::max(model.format(), usual));
  for (const WeightFormat narrower : {WeightFormat::int8, WeightFormat::int4}) {
    if (options.weights != Weights::automatic || needed(format) <= unused()) break;
    format = std::max(format, std::min(narrower, model.narrowest_safe()));
  }
  if (needed(format) > unused()) {
    throw Error(ErrorCode::out_of_memory,
                fmt::format("{} with {} weights needs about {} MB, and {} MB may be used on {}; "
                            "{}choose a smaller model{}",
                            model.traits().name, format_name(format),
                            (needed(format) + megabyte - 1) / megabyte, unused() / megabyte,
                            info.id, options.max_memory > 0 ? "allow more memory, or " : "",
                            format >= model.narrowest_safe() ? "" : " or narrower weights"));
  }
  // Rounding was found harmless in models this wide. Narrower ones have not been measured.
  constexpr int rounded_width = 1024;
  const bool eight_bits = options.weights == Weights::automatic
                              ? model.shape().width >= rounded_width
                              : options.weights != Weights::f16 && options.weights != Weights::f32;
  // Unless told otherwise, leave room for whatever else the user runs.
  const bool modest = options.batch == 0 && options.max_memory == 0;
  return {
      .format = format,
      .batch = options.batch,
      .beam_size = options.beam_size,
      .spare_bytes = [unused, modest] { return modest ? unused() / 3 * 2 : unused(); },
      .rounding = rounding_for(info, options.weights, eight_bits && format != WeightFormat::int4),
      .rounded_memory = eight_bits && is_gpu(info)};
}

}  // namespace harken::runtime
