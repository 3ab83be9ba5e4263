// Finds devices. A back end's driver is loaded only when its list is asked for.
#include "core/drivers.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

namespace harken::kernels {
namespace {

constexpr std::array backend_names{"reference", "cpu", "cuda", "vulkan", "opencl"};

// Among devices of one kind, an earlier back end is preferred.
std::vector<Driver> built_drivers() {
  return {
#ifdef HARKEN_WITH_CPU
      cpu_driver(),
#endif
#ifdef HARKEN_WITH_CUDA
      cuda_driver(),
#endif
#ifdef HARKEN_WITH_VULKAN
      vulkan_driver(),
#endif
#ifdef HARKEN_WITH_OPENCL
      opencl_driver(),
#endif
  };
}

struct Candidate {
  Driver driver;
  int index = 0;
  DeviceInfo info;
};

// Fastest first, the unusable ones last.
std::vector<Candidate> candidates(const std::vector<Driver>& drivers) {
  std::vector<Candidate> found;
  for (const Driver& driver : drivers) {
    int index = 0;
    for (DeviceInfo& info : driver.list()) found.push_back({driver, index++, std::move(info)});
  }
  const auto rank = [](const Candidate& candidate) {
    return candidate.info.problem.empty() ? static_cast<int>(candidate.info.kind) : -1;
  };
  std::stable_sort(found.begin(), found.end(),
                   [&](const Candidate& a, const Candidate& b) { return rank(a) > rank(b); });
  return found;
}

std::string normalised(std::string text) {
  text.erase(0, text.find_first_not_of(" \t\r\n"));
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  for (char& letter : text) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return text;
}

[[noreturn]] void absent(const std::string& message) { throw Error(ErrorCode::no_device, message); }

std::string usable_ids(const std::vector<Candidate>& found) {
  std::string ids;
  for (const Candidate& candidate : found) {
    if (candidate.info.problem.empty()) ids += (ids.empty() ? "" : ", ") + candidate.info.id;
  }
  return ids.empty() ? "none" : ids;
}

std::shared_ptr<Backend> open(const Candidate& candidate, const DeviceOptions& options) {
  if (!candidate.info.problem.empty()) {
    absent(fmt::format("{} is unusable: {}", candidate.info.id, candidate.info.problem));
  }
  return candidate.driver.open(candidate.index, options);
}

std::shared_ptr<Backend> open_fastest(const DeviceOptions& options,
                                      std::vector<std::string>& warnings) {
  const auto attempt = [&](const Candidate& candidate) -> std::shared_ptr<Backend> {
    try {
      return open(candidate, options);
    } catch (const Error& error) {
      warnings.push_back(fmt::format("{} was passed over: {}", candidate.info.id, error.what()));
      return nullptr;
    }
  };
  // Nothing beats a discrete GPU, so later drivers need not be loaded once one opens.
  std::vector<Candidate> slower;
  for (const Driver& driver : built_drivers()) {
    for (const Candidate& candidate : candidates({driver})) {
      if (!candidate.info.problem.empty()) continue;
      if (candidate.info.kind != DeviceKind::discrete_gpu) {
        slower.push_back(candidate);
      } else if (auto backend = attempt(candidate)) {
        return backend;
      }
    }
  }
  for (const DeviceKind kind : {DeviceKind::integrated_gpu, DeviceKind::cpu}) {
    for (const Candidate& candidate : slower) {
      if (candidate.info.kind != kind) continue;
      if (auto backend = attempt(candidate)) return backend;
    }
  }
  absent(warnings.empty() ? "no GPU was found, and this build has no CPU back end"
                          : "no device could be opened; " + warnings.front());
}

// `name` is a back end's, perhaps followed by a colon and an index.
std::shared_ptr<Backend> open_by_id(const std::string& name, const DeviceOptions& options) {
  const size_t colon = name.find(':');
  const std::string backend = name.substr(0, colon);
  std::vector<Driver> drivers = built_drivers();
  drivers.push_back(reference_driver());
  std::erase_if(drivers, [&](const Driver& driver) { return driver.name != backend; });
  if (drivers.empty()) {
    absent(
        fmt::format("this build has no {} back end; choose another device, such as auto", backend));
  }
  const std::vector<Candidate> found = candidates(drivers);
  if (found.empty()) {
    absent(fmt::format("no {} device was found; install the GPU's driver, or choose the device cpu",
                       backend));
  }
  if (colon == std::string::npos) return open(found.front(), options);

  int index = -1;
  const char* end = name.data() + name.size();
  if (std::from_chars(name.data() + colon + 1, end, index).ptr != end) index = -1;
  for (const Candidate& candidate : found) {
    if (candidate.index == index) return open(candidate, options);
  }
  absent(fmt::format("there is no device {}; usable {} devices: {}", name, backend,
                     usable_ids(found)));
}

}  // namespace

std::shared_ptr<Backend> open_backend(const std::string& name, const DeviceOptions& options,
                                      std::vector<std::string>& warnings) {
  const std::string wanted = normalised(name);
  if (wanted.empty() || wanted == "auto") return open_fastest(options, warnings);
  if (std::find(backend_names.begin(), backend_names.end(), wanted.substr(0, wanted.find(':'))) !=
      backend_names.end()) {
    return open_by_id(wanted, options);
  }
  const std::vector<Candidate> found = candidates(built_drivers());
  for (const Candidate& candidate : found) {
    if (normalised(candidate.info.name).find(wanted) != std::string::npos) {
      return open(candidate, options);
    }
  }
  absent(fmt::format("no device is called '{}'; usable devices: {}", wanted, usable_ids(found)));
}

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices;
  for (Candidate& candidate : candidates(built_drivers())) {
    devices.push_back(std::move(candidate.info));
  }
  return devices;
}

}  // namespace harken::kernels
