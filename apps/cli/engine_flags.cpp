#include "engine_flags.h"

#include <fmt/core.h>

#include <cstdio>

#include "paths.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

// In GB/s, or in TFLOP/s where arithmetic is the bound.
std::string rate_text(double flops, double bytes, double seconds) {
  constexpr double arithmetic_bound = 20;  // Operations a byte.
  if (seconds <= 0 || (flops <= 0 && bytes <= 0)) return {};
  if (flops > arithmetic_bound * bytes)
    return fmt::format("{:.3f} TFLOP/s", flops / seconds / 1e12);
  return fmt::format("{:.1f} GB/s", bytes / seconds / 1e9);
}

}  // namespace

void add_model_flags(Flags& flags, EngineOptions& options, std::vector<std::string>* every_model) {
  flags.value("-m,--model", "MODEL",
              "tiny, base, small, medium, large-v3, turbo or another name from\n"
              "'harken models'; a Hugging Face id; a folder; or a file",
              [&options, every_model](const std::string& typed) {
                options.model = base::path_text(typed_path(typed));
                if (every_model) every_model->push_back(options.model);
              });
  flags.toggle("--fp16", "", [&](bool on) { options.weights = on ? Weights::f16 : Weights::f32; });
  flags.value("--weights", "TYPE", "auto, f32, f16, int8 or int4", [&](const std::string& typed) {
    options.weights =
        static_cast<Weights>(parse_choice(typed, {"auto", "f32", "f16", "int8", "int4"}));
  });
}

void add_device_flags(Flags& flags, EngineOptions& options) {
  flags.value("-d,--device", "DEVICE",
              "auto (the fastest), cpu, cuda[:N], vulkan[:N], opencl[:N] or part\n"
              "of a name from 'harken devices'",
              [&](const std::string& typed) { options.device = trimmed(typed); });
  flags.count("--threads", "CPU threads (default: one a core)", options.threads, 0, 1024);
}

void add_engine_flags(Flags& flags, EngineOptions& options, std::vector<std::string>* every_model) {
  add_model_flags(flags, options, every_model);
  add_device_flags(flags, options);
  flags.count("--batch", "30-second windows in flight on each device", options.batch, 0, 1024);
  flags.value("--max-memory", "SIZE", "Memory to use on each device, such as 800M or 4G",
              [&](const std::string& typed) { options.max_memory = parse_size(typed); });
  flags.toggle("--profile", "Print the time taken by each stage and kernel", options.profile);
}

Engine open_engine(EngineOptions options) {
  options.on_download = download_observer();
  Engine engine(options);
  const EngineInfo& info = engine.info();
  note(fmt::format("Model {} ({}) on {}", info.model, info.weights, info.device));
  for (const std::string& warning : info.warnings) warn(warning);
  return engine;
}

void report_profile(const Engine& engine) {
  const std::vector<ProfileRow> profile = engine.profile();
  if (profile.empty()) return;
  std::vector<std::vector<std::string>> rows{
      {"Stage and kernel", "Calls", "ms", "ms/call", "Rate"}};
  for (const ProfileRow& row : profile) {
    const double ms = row.seconds * 1e3;
    rows.push_back({row.kernel.empty() ? row.stage : "  " + row.kernel, std::to_string(row.calls),
                    fmt::format("{:.1f}", ms),
                    fmt::format("{:.3f}", row.calls ? ms / static_cast<double>(row.calls) : 0),
                    rate_text(row.flops, row.bytes, row.seconds)});
  }
  std::fputs(table_text(rows, "<>>>>").c_str(), stderr);
}

}  // namespace harken::cli
