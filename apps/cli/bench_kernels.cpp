// harken bench kernels
#include <fmt/core.h>

#include "engine_flags.h"
#include "harken/kernels/bench.h"
#include "harken/output.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

std::string as_json(const kernels::DeviceInfo& device, const kernels::BenchResult& result) {
  return fmt::format(
      R"({{"device": {}, "name": {}, "variant": {}, "default": {}, "seconds": {}, "flops": {}, )"
      R"("bytes": {}, "share_of_ceiling": {}, "problem": {}}})",
      json_string(device.id), json_string(result.name), json_string(result.variant),
      result.is_default, result.seconds, result.flops, result.bytes, result.share,
      result.problem.empty() ? "null" : json_string(result.problem));
}

}  // namespace

int run_bench_kernels(Arguments arguments) {
  EngineOptions engine;
  kernels::BenchOptions options;
  bool list = false;
  bool json = false;
  Flags flags("bench kernels [OPTIONS] [PART_OF_A_NAME...]",
              "Times each variant of single kernels at the shapes of a large transformer.",
              "Example:\n  harken bench kernels matmul --variant default");
  add_device_flags(flags, engine);
  flags.text("--variant", "TEXT", "Only variants with this in their name, or 'default'",
             options.variant);
  flags.value("--seconds", "S", "Time spent on each measurement (0.05)",
              [&](const std::string& typed) { options.seconds = parse_number(typed, 0.001, 60); });
  flags.toggle("--no-ceilings", "Skip measuring what the device can do at best",
               [&](bool on) { options.ceilings = !on; });
  flags.toggle("--list", "Print the names of the cases", list);
  flags.toggle("--json", "Print one JSON object a line", json);
  for (const std::string& part : flags.parse(arguments)) options.filter += part + ',';

  if (list) {
    for (const std::string& name : kernels::bench_case_names()) print(name + '\n');
    return success_status;
  }
  const kernels::Device device(engine.device, {.threads = engine.threads});
  const kernels::DeviceInfo& info = device.info();
  note(fmt::format("{} ({}), {} kernels", info.id, info.name, info.tier));
  if (!json) print(kernels::bench_heading() + '\n');
  kernels::bench_kernels(device, options, [&](const kernels::BenchResult& result) {
    print((json ? as_json(info, result) : kernels::bench_line(result)) + '\n');
    stop_if_interrupted();
  });
  return success_status;
}

}  // namespace harken::cli
