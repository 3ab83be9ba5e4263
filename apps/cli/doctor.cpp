// harken doctor. People paste its report in public, so it holds no path, address or secret. Each
// line is printed as soon as it is known, so that a driver that crashes leaves the lines before it.
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/host.h"
#include "devices.h"
#include "flags.h"
#include "harken/kernels/bench.h"
#include "harken/microphone.h"
#include "harken/models.h"
#include "machine.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

using kernels::DeviceInfo;
using kernels::DeviceKind;
using Lines = std::vector<std::string>;

// Variables whose values are shown, and those of which the report says only that they are set.
constexpr std::array shown_variables{"HARKEN_MASK", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE",
                                     "HF_HUB_DOWNLOAD_TIMEOUT"};
constexpr std::array private_variables{
    "HARKEN_MODEL",        "HARKEN_SPEAKER_MODEL", "HARKEN_SEGMENTATION_MODEL",
    "HARKEN_CACHE",        "HARKEN_API_KEY",       "HF_HOME",
    "HF_HUB_CACHE",        "HF_ENDPOINT",          "HF_TOKEN",
    "HTTPS_PROXY",         "https_proxy",          "SSL_CERT_FILE",
    "VK_DRIVER_FILES",     "VK_ICD_FILENAMES",     "OCL_ICD_VENDORS",
    "CUDA_VISIBLE_DEVICES"};

void row(std::string_view label, std::string_view text) {
  print(fmt::format("  {:<14}{}\n", label, text));
}

void row(std::string_view label, const Lines& items) {
  row(label, items.empty() ? "none" : fmt::format("{}", fmt::join(items, ", ")));
}

bool is_usable_gpu(const DeviceInfo& device) {
  return device.kind >= DeviceKind::integrated_gpu && device.problem.empty();
}

// Other repositories and files are named after their owners.
Lines downloaded_models() {
  Lines names;
  size_t others = 0;
  try {
    for (const ModelEntry& model : list_models()) {
      if (model.path.empty()) continue;
      if (model.name.find('/') == std::string::npos) {
        names.push_back(model.name);
      } else {
        ++others;
      }
    }
  } catch (const std::exception&) {
    return {"the cache cannot be read; harken models says why"};
  }
  if (others > 0) names.push_back(counted(others, "other model"));
  return names;
}

Lines set_variables() {
  Lines lines;
  for (const char* name : shown_variables) {
    const std::string value = base::environment(name);
    if (!value.empty()) lines.push_back(fmt::format("{}={}", name, value));
  }
  for (const char* name : private_variables) {
    if (!base::environment(name).empty()) lines.push_back(fmt::format("{} is set", name));
  }
  return lines;
}

// Microphones, too, are named after their owners.
void report_libraries(Lines& advice) {
  const bool downloads = static_cast<bool>(
      base::SharedLibrary{"libcurl.so.4", "libcurl-gnutls.so.4", "libcurl.4.dylib", "libcurl-4.dll",
                          "libcurl-x64.dll", "libcurl.dll"});
  row("libcurl", downloads ? "found" : "missing");
  if (!downloads) advice.emplace_back("To download models, install libcurl (libcurl4 on Debian).");
  try {
    row("Microphones", std::to_string(list_microphones().size()));
  } catch (const Error& error) {
    row("Microphones", error.what());
  }
}

// A GEMM of the encoder, one of a decoder step, and attention, at the width of the model base.
void report_timings(const kernels::Device& device, Lines& advice) {
  const DeviceInfo& info = device.info();
  const bool gpu = is_usable_gpu(info);
  const char* weights = info.kind == DeviceKind::cpu ? "int8" : "f16";
  const auto time = [&](const char* label, const std::string& name, bool every_variant) {
    kernels::BenchResult usual, best;
    const kernels::BenchOptions options{
        .filter = name, .variant = every_variant ? "" : "default", .ceilings = false};
    kernels::bench_kernels(device, options, [&](const kernels::BenchResult& result) {
      if (result.is_default || !every_variant) usual = result;
      if (result.seconds > 0 && (best.seconds == 0 || result.seconds < best.seconds)) best = result;
      stop_if_interrupted();
    });
    if (usual.seconds <= 0) return row(label, "failed: " + usual.problem);
    const bool streams = usual.bound != kernels::Bound::arithmetic;
    row(label, fmt::format("{:.1f} {} ({}, {})",
                           (streams ? usual.bytes : usual.flops) / usual.seconds / 1e9,
                           streams ? "GB/s" : "GFLOP/s", name, usual.variant));
    if (usual.seconds > 1.5 * best.seconds) {
      advice.push_back(
          fmt::format("On {0} the kernel {1} is {2:.1f} times as fast as the usual one. "
                      "Run harken tune -d {0}.",
                      info.id, best.variant, usual.seconds / best.seconds));
    }
  };
  time("GEMM", fmt::format("encoder_{}_1500x512x512", weights), gpu);
  time("One row", fmt::format("decoder_{}_1x2048x512", weights), false);
  time("Attention", "attention_1x1500x512", false);
}

// Opening a GPU runs its self-check, unless it has passed that with this driver.
void examine(const DeviceInfo& listed, bool timings, Lines& advice) {
  const kernels::Device device(listed.id);
  const DeviceInfo& info = device.info();
  row("Tier", info.tier == listed.tier
                  ? info.tier
                  : fmt::format("{}, since {} was wrong or slower", info.tier, listed.tier));
  if (info.threads > 0) row("Threads", std::to_string(info.threads));
  if (info.kind != DeviceKind::cpu) row("Self-check", "passed");
  for (const std::string& warning : info.warnings) row("Warning", warning);
  if (timings) report_timings(device, advice);
}

// False if the device should work and does not.
bool report_device(const DeviceInfo& listed, bool opens, bool timings, Lines& advice) {
  print(fmt::format("\n{}: {}\n", listed.id, listed.name));
  if (!listed.driver.empty()) row("Driver", listed.driver);
  if (!listed.problem.empty()) {
    row("Unusable", listed.problem);
    if (listed.kind >= DeviceKind::integrated_gpu) {
      advice.push_back(fmt::format("{} cannot be used: {}.", listed.id, listed.problem));
    }
    return true;
  }
  row("Kind", device_kind_name(listed));
  row("Memory", fmt::format("{}, of which {} is free", size_text(listed.memory_bytes),
                            size_text(listed.free_bytes)));
  for (const std::string& warning : listed.warnings) row("Note", warning);
  if (!opens) {
    row("Tier", listed.tier);
    return true;
  }
  try {
    examine(listed, timings, advice);
    return true;
  } catch (const Error& error) {
    stop_if_interrupted();
    row("Failed", error.what());
    advice.push_back(fmt::format("{} failed: {}.", listed.id, error.what()));
    return false;
  }
}

// For GPUs that are on the bus, and that no driver offers, or not the fastest.
void advise_on_drivers(const Machine& machine, const std::vector<DeviceInfo>& devices,
                       Lines& advice) {
  const bool none = std::ranges::none_of(devices, is_usable_gpu);
  const bool discrete = std::ranges::any_of(devices, [](const DeviceInfo& device) {
    return is_usable_gpu(device) && device.kind == DeviceKind::discrete_gpu;
  });
  for (const std::string& maker : machine.gpu_makers) {
    const auto is_cuda = [](const DeviceInfo& device) { return device.id.starts_with("cuda"); };
    const auto is_theirs = [&](const DeviceInfo& device) {
      return is_usable_gpu(device) &&
             (device.name + device.driver).find(maker) != std::string::npos;
    };
    if (maker == "NVIDIA" && std::ranges::none_of(devices, is_cuda)) {
      advice.emplace_back(
          "An NVIDIA GPU is not offered through CUDA. If nvidia-smi fails, install NVIDIA's "
          "driver; if it works, install a Harken that was built with nvcc.");
    } else if (maker != "NVIDIA" && !discrete && std::ranges::none_of(devices, is_theirs)) {
      advice.push_back(fmt::format(
          "To use the {} GPU, install its Vulkan driver (libvulkan1 and mesa-vulkan-drivers on "
          "Debian).",
          maker));
    }
  }
  if (none && machine.gpu_forbidden) {
    advice.emplace_back("This user may not open the GPU. Join the group render, and log in again.");
  }
}

bool report_choice() {
  try {
    const kernels::Device chosen("auto");
    row("Default", fmt::format("{} ({})", chosen.info().id, chosen.info().name));
    return true;
  } catch (const Error& error) {
    row("Default", fmt::format("none: {}", error.what()));
    return false;
  }
}

}  // namespace

int run_doctor(Arguments arguments) {
  bool timings = true;
  bool software = false;
  Flags flags("doctor [OPTIONS]",
              "Checks and times each device, and says what to install. The report holds no paths, "
              "addresses or secrets, so it can be pasted into a bug report.");
  flags.toggle("--no-timings", "Check the devices without timing them",
               [&](bool on) { timings = !on; });
  flags.toggle("--software", "Also check GPU drivers that run on the CPU", software);
  flags.parse_options_only(arguments);

  Lines advice;
  const Machine machine = inspect_machine();
  print(version_line());
  row("System", machine.system);
  if (!machine.gpu_makers.empty()) row("GPUs by", machine.gpu_makers);
  row("Variables", set_variables());
  row("Models", downloaded_models());
  report_libraries(advice);
  bool healthy = report_choice();

  const std::vector<DeviceInfo> devices = kernels::list_devices();
  for (const DeviceInfo& device : devices) {
    const bool opens = software || device.kind != DeviceKind::software;
    healthy = report_device(device, opens, timings, advice) && healthy;
  }
  advise_on_drivers(machine, devices, advice);
  print(advice.empty() ? "\nThere is nothing to mend.\n"
                       : fmt::format("\nAdvice\n  {}\n", fmt::join(advice, "\n  ")));
  return healthy ? success_status : failure_status;
}

}  // namespace harken::cli
