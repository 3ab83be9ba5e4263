// Finds devices. A back end's driver is loaded only when its list is asked for.
#include "core/drivers.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <functional>

#include "core/speed.h"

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

// The choice of `auto`. A discrete GPU is taken on trust, and an integrated one unless the CPU is
// measurably faster, as a Raspberry Pi's is.
class Choice {
 public:
  Choice(const DeviceOptions& options, std::vector<std::string>& warnings)
      : options_(options), warnings_(warnings) {}

  std::shared_ptr<Backend> among(const std::vector<Driver>& drivers) {
    // Nothing beats a discrete GPU, so later drivers need not be loaded once one opens.
    for (const Driver& driver : drivers) {
      const std::vector<Candidate> found = candidates({driver});
      seen_.insert(seen_.end(), found.begin(), found.end());
      for (const Candidate& candidate : found) {
        if (!is_usable(candidate, DeviceKind::discrete_gpu)) continue;
        if (auto backend = attempt(candidate)) return settle(backend);
      }
    }
    std::shared_ptr<Backend> cpu;
    for (const Candidate& candidate : seen_) {
      if (!cpu && is_usable(candidate, DeviceKind::cpu)) cpu = attempt(candidate);
    }
    for (const Candidate& candidate : seen_) {
      if (!is_usable(candidate, DeviceKind::integrated_gpu)) continue;
      if (auto backend = attempt(candidate, cpu)) return settle(backend);
    }
    if (cpu) return settle(cpu);
    warn_of_unusable({});
    absent(warnings_.empty() ? "no GPU was found, and this build has no CPU back end"
                             : "no device could be opened; " + warnings_.front());
  }

 private:
  static bool is_usable(const Candidate& candidate, DeviceKind kind) {
    return candidate.info.kind == kind && candidate.info.problem.empty();
  }

  // Null if it fails, or if `rival` is faster.
  std::shared_ptr<Backend> attempt(const Candidate& candidate,
                                   const std::shared_ptr<Backend>& rival = nullptr) {
    try {
      const std::shared_ptr<Backend> backend = open(candidate, options_);
      return rival && is_clearly_faster(gemm_rate(rival), gemm_rate(backend)) ? nullptr : backend;
    } catch (const Error& error) {
      warnings_.push_back(fmt::format("{} was passed over: {}", candidate.info.id, error.what()));
      return nullptr;
    }
  }

  std::shared_ptr<Backend> settle(const std::shared_ptr<Backend>& backend) {
    warn_of_unusable(backend->info());
    return backend;
  }

  // A lesser GPU than the chosen one is no loss, nor is the chosen one through another back end.
  void warn_of_unusable(const DeviceInfo& chosen) {
    for (const Candidate& candidate : seen_) {
      const DeviceInfo& info = candidate.info;
      if (info.problem.empty() || info.kind < std::max(chosen.kind, DeviceKind::integrated_gpu) ||
          (!info.uuid.empty() && info.uuid == chosen.uuid)) {
        continue;
      }
      warnings_.push_back(fmt::format("{} was passed over: {}", info.id, info.problem));
    }
  }

  const DeviceOptions& options_;
  std::vector<std::string>& warnings_;
  std::vector<Candidate> seen_;
};

// Moves the integrated GPUs that have lost to the CPU behind it, and says why.
void demote_slow_gpus(std::vector<DeviceInfo>& devices) {
  const auto cpu = std::ranges::find(devices, DeviceKind::cpu, &DeviceInfo::kind);
  if (cpu == devices.end() || !cpu->problem.empty()) return;
  const double cpu_rate = known_gemm_rate(*cpu).value_or(0);
  const auto is_slow = [&](const DeviceInfo& device) {
    return device.kind == DeviceKind::integrated_gpu &&
           is_clearly_faster(cpu_rate, known_gemm_rate(device).value_or(cpu_rate));
  };
  const auto end = cpu + 1;
  for (auto slow = std::stable_partition(devices.begin(), end, std::not_fn(is_slow)); slow != end;
       ++slow) {
    slow->warnings.push_back(
        fmt::format("it multiplies at {:.1f} GFLOP/s and the CPU at {:.1f}, so auto takes the CPU",
                    known_gemm_rate(*slow).value_or(0) / 1e9, cpu_rate / 1e9));
  }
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

std::shared_ptr<Backend> open_fastest(const std::vector<Driver>& drivers,
                                      const DeviceOptions& options,
                                      std::vector<std::string>& warnings) {
  return Choice(options, warnings).among(drivers);
}

std::shared_ptr<Backend> open_backend(const std::string& name, const DeviceOptions& options,
                                      std::vector<std::string>& warnings) {
  const std::string wanted = normalised(name);
  if (wanted.empty() || wanted == "auto") return open_fastest(built_drivers(), options, warnings);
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
  demote_slow_gpus(devices);
  return devices;
}

}  // namespace harken::kernels
