// harken bench
#include <fmt/core.h>

#include "engine_flags.h"
#include "harken/output.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

std::string as_json(const EngineInfo& info, const BenchOptions& options,
                    const BenchResult& result) {
  return fmt::format(
      R"({{"device": {}, "model": {}, "weights": {}, "batch": {}, "tokens": {}, "beam_size": {}, )"
      R"("encode_ms": {:.4f}, "step_ms": {:.4f}, "x_realtime": {:.3f}, "device_memory_mb": {:.1f}}})"
      "\n",
      json_string(info.device), json_string(info.model), json_string(info.weights), info.batch,
      options.tokens, options.beam_size, result.encode_ms, result.step_ms, result.x_realtime,
      result.device_memory_mb);
}

std::string as_table(const EngineInfo& info, const BenchResult& result) {
  return table_text(
      {{"Encode", fmt::format("{:.2f}", result.encode_ms), "ms a window"},
       {"Step", fmt::format("{:.3f}", result.step_ms), "ms for " + counted(info.batch, "window")},
       {"Speed", fmt::format("{:.1f}", result.x_realtime), "times real time"},
       {"Memory", fmt::format("{:.0f}", result.device_memory_mb), "MB on the device"}},
      "<><");
}

}  // namespace

int run_bench(Arguments arguments) {
  if (!arguments.empty() && arguments.front() == "kernels")
    return run_bench_kernels(arguments.subspan(1));
  EngineOptions engine_options{.batch = 1};
  BenchOptions options;
  bool json = false;
  Flags flags("bench [OPTIONS]",
              "Times 30-second windows through the real scheduler and kernels, one at a time "
              "unless\n--batch is given.\n"
              "-m synthetic:NAME is that model's shape with random weights, and needs no download.",
              "Examples:\n  harken bench -m synthetic:large-v3 --weights f16 --batch 32 --json\n"
              "  harken bench kernels --help");
  add_engine_flags(flags, engine_options);
  flags.count("--tokens", "Steps decoded in each window (100)", options.tokens, 1, 440);
  flags.count("--beam-size", "Beams (1)", options.beam_size, 1, max_beam_size);
  flags.count("--rounds", "Timed rounds, after one to warm up (3)", options.rounds, 1, 1000);
  flags.toggle("--json", "Print JSON", json);
  flags.parse_options_only(arguments);

  engine_options.beam_size = options.beam_size;
  const Engine engine = open_engine(engine_options);
  const BenchResult result = engine.bench(options);
  print(json ? as_json(engine.info(), options, result) : as_table(engine.info(), result));
  report_profile(engine);
  return success_status;
}

}  // namespace harken::cli
