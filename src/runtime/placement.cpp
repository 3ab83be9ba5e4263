#include "engine/placement.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "harken/typed.h"
#include "network/weights.h"

namespace harken {
namespace {

using kernels::DeviceInfo;
using kernels::DeviceKind;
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
  if (ids.empty()) ids.emplace_back("cpu");
  return ids;
}

std::vector<std::string> device_names(const std::string& list) {
  std::vector<std::string> names;
  std::istringstream parts(list);
  for (std::string name; std::getline(parts, name, ',');) {
    name = folded(name);
    if (name == "all") return every_gpu();
    if (!name.empty()) names.push_back(name);
  }
  if (names.empty()) names.emplace_back("auto");
  return names;
}

// The most that weights and work may take together.
size_t memory_budget(const DeviceInfo& device, const EngineOptions& options) {
  const size_t free = device.free_bytes > 0 ? device.free_bytes : device.memory_bytes;
  return options.max_memory > 0 ? options.max_memory : free / 10 * 9;
}

std::string default_model(const DeviceInfo& device, const EngineOptions& options) {
  if (!is_gpu(device)) return "base";
  // What each needs for one window with int8 weights. Turbo was not trained to translate.
  const size_t budget = memory_budget(device, options);
  if (options.task == Task::translate) return budget >= 2400 * megabyte ? "large-v3" : "base";
  return budget >= 1200 * megabyte ? "turbo" : "base";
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

std::unique_ptr<Checkpoint> open_model(const DeviceInfo& device, const EngineOptions& options) {
  return open_checkpoint(options.model.empty() ? default_model(device, options) : options.model,
                         options.on_download);
}

CapacityRequest capacity_request(const kernels::Device& device, const EngineOptions& options) {
  const size_t budget = memory_budget(device.info(), options);
  size_t bytes = budget - std::min(budget, device.allocated_bytes());
  // Unless told otherwise, leave room for whatever else the user runs.
  if (options.batch == 0 && options.max_memory == 0) bytes = bytes / 3 * 2;
  return {.batch = options.batch, .beam_size = options.beam_size, .bytes = bytes};
}

const char* format_name(WeightFormat format) {
  constexpr std::array names{"f32", "f16", "int8", "int4"};
  return names[static_cast<size_t>(format)];
}

WeightFormat choose_format(const DeviceInfo& device, const ModelConfig& config,
                           const EngineOptions& options) {
  const size_t budget = memory_budget(device, options);
  const auto needed = [&](WeightFormat format) {
    return estimate_weight_bytes(config, format) + least_working_bytes(config, options.beam_size);
  };

  WeightFormat format = WeightFormat::f32;
  if (options.weights == Weights::automatic) {
    // Widening a quantised file would bring back nothing that it lost.
    format = std::max(config.stored,
                      device.kind == DeviceKind::cpu ? WeightFormat::int8 : WeightFormat::f16);
    while (format != WeightFormat::int4 && needed(format) > budget) {
      format = static_cast<WeightFormat>(static_cast<int>(format) + 1);
    }
  } else {
    format = static_cast<WeightFormat>(static_cast<int>(options.weights) -
                                       static_cast<int>(Weights::f32));
  }
  if (needed(format) > budget) {
    throw Error(
        ErrorCode::out_of_memory,
        fmt::format("{} with {} weights needs about {} MB, and {} MB may be used on {}; "
                    "choose a smaller model{}",
                    config.name, format_name(format), needed(format) / megabyte, budget / megabyte,
                    device.id, format == WeightFormat::int4 ? "" : " or narrower weights"));
  }
  return format;
}

}  // namespace harken
