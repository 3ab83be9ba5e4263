// harken devices
#include "devices.h"

#include <fmt/core.h>

#include <array>

#include "flags.h"
#include "harken/output.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

using kernels::DeviceInfo;

std::string as_json(const std::vector<DeviceInfo>& devices) {
  std::string text = "[";
  for (const DeviceInfo& device : devices) {
    std::string warnings;
    for (const std::string& warning : device.warnings) {
      warnings += (warnings.empty() ? "" : ", ") + json_string(warning);
    }
    text += fmt::format(
        R"({}{{"id": {}, "name": {}, "kind": {}, "driver": {}, "tier": {}, "memory_mb": {}, )"
        R"("usable": {}, "problem": {}, "warnings": [{}]}})",
        text.size() > 1 ? ",\n " : "", json_string(device.id), json_string(device.name),
        json_string(device_kind_name(device)), json_string(device.driver), json_string(device.tier),
        device.memory_bytes >> 20, device.problem.empty(),
        device.problem.empty() ? "null" : json_string(device.problem), warnings);
  }
  return text + "]\n";
}

std::string as_table(const std::vector<DeviceInfo>& devices) {
  std::vector<std::vector<std::string>> rows{{"ID", "NAME", "KIND", "MEMORY", "KERNELS"}};
  std::string remarks;
  for (const DeviceInfo& device : devices) {
    if (!device.problem.empty()) {
      const std::string name = device.name.empty() ? "" : " (" + device.name + ")";
      remarks += fmt::format("{}{} cannot be used: {}\n", device.id, name, device.problem);
      continue;
    }
    rows.push_back({device.id, device.name, device_kind_name(device),
                    fmt::format("{:.1f} GiB", static_cast<double>(device.memory_bytes) / 0x1p30),
                    device.tier});
    for (const std::string& warning : device.warnings) remarks += device.id + ": " + warning + '\n';
  }
  return table_text(rows, "<<<><") + (remarks.empty() ? "" : "\n" + remarks);
}

}  // namespace

std::string device_kind_name(const DeviceInfo& device) {
  constexpr std::array names{"software", "cpu", "integrated gpu", "discrete gpu"};
  return names.at(static_cast<size_t>(device.kind));
}

int run_devices(Arguments arguments) {
  bool json = false;
  Flags flags(
      "devices [--json]",
      "Lists devices, fastest first, and says why any cannot be used. Choose one with -d ID.");
  flags.toggle("--json", "Print JSON", json);
  flags.parse_options_only(arguments);
  const std::vector<DeviceInfo> devices = kernels::list_devices();
  print(json ? as_json(devices) : as_table(devices));
  return success_status;
}

}  // namespace harken::cli
