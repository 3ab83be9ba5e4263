#include "engine_flags.h"

#include <fmt/core.h>

#include <cstdio>

#include "base/host.h"
#include "foreign_flags.h"
#include "option_flags.h"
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

void add_model_dir_flag(Flags& flags) {
  flags.value("--model-dir", "DIR", "Download models to this folder, and look for them there",
              [](const std::string& typed) {
                if (trimmed(typed).empty()) usage_error("name a folder");
                base::set_environment("HF_HUB_CACHE",
                                      base::path_text(fs::absolute(typed_path(typed))));
              });
}

void add_model_flags(Flags& flags, EngineOptions& options, std::vector<std::string>* every_model) {
  const options::Table rows = options::table(options);
  flags.value("-m,--model", "MODEL", std::string(find(rows, "model").help),
              [&options, every_model](const std::string& typed) {
                options.model = base::path_text(typed_path(typed));
                if (every_model) every_model->push_back(options.model);
              });
  add_model_dir_flag(flags);
  flags.toggle("--fp16", "", [&](bool on) { options.weights = on ? Weights::f16 : Weights::f32; });
  add_option(flags, find(rows, "weights"));
}

void add_device_flags(Flags& flags, EngineOptions& options) {
  const options::Table rows = options::table(options);
  flags.value("-d,--device", "DEVICE", std::string(find(rows, "device").help),
              [&](const std::string& typed) {
                options.device = trimmed(typed);
                refuse_foreign_device(options.device);
              });
  add_option(flags, find(rows, "threads"));
}

void add_engine_flags(Flags& flags, EngineOptions& options, std::vector<std::string>* every_model) {
  add_model_flags(flags, options, every_model);
  add_device_flags(flags, options);
  for (const char* name : {"batch", "max_memory", "profile"}) {
    add_option(flags, find(options::table(options), name));
  }
}

void add_speaker_model_flags(Flags& flags, EngineOptions& options) {
  const auto add = [&](const char* flag, const char* name, std::string& path) {
    flags.value(flag, "FILE", std::string(find(options::table(options), name).help),
                [&path](const std::string& typed) { path = base::path_text(typed_path(typed)); });
  };
  add("--speaker-model", "speaker_model", options.speaker_model);
  add("--segmentation-model", "segmentation_model", options.segmentation_model);
}

Engine open_engine(EngineOptions options) {
  options.on_later_download = options.on_download = download_observer();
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
