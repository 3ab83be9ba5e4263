#include "harken/kernels/bench.h"

#include <algorithm>
#include <map>
#include <sstream>
#include <utility>

#include "bench/cases.h"
#include "core/device_state.h"
#include "core/recording.h"
#include "core/require.h"
#include "core/stopwatch.h"
#include "core/work.h"

namespace harken::kernels {
namespace {

using Report = std::function<void(const BenchResult&)>;

struct Measured {
  BenchResult result;
  Precision precision = Precision::f32;

  [[nodiscard]] double rate() const {
    if (result.seconds == 0) return 0;
    return (result.bound == Bound::arithmetic ? result.flops : result.bytes) / result.seconds;
  }
};

bool matches(const std::string& name, const std::string& filter) {
  std::istringstream parts(filter);
  for (std::string part; std::getline(parts, part, ',');) {
    std::erase(part, ' ');
    if (!part.empty() && name.find(part) != std::string::npos) return true;
  }
  return filter.empty();
}

BenchResult work_in(const bench::Case& entry, const bench::Workload& work) {
  BenchResult result{.name = entry.name, .bound = entry.bound};
  for (const Operation& operation : work.program.recording().operations) {
    result.flops += work_of(operation).flops / work.repeats;
    result.bytes += work_of(operation).bytes / work.repeats;
  }
  if (work.bytes != 0) result.bytes = work.bytes;
  return result;
}

class Session {
 public:
  Session(const Device& device, const BenchOptions& options, const Report& report)
      : stock_(device), options_(options), report_(report) {}

  void run(const bench::Case& entry) {
    if (options_.ceilings && !ceilings_.contains(entry.bound)) measure_ceilings(entry.bound);
    measure(entry, options_.variant, [&](Measured measured) {
      double ceiling = 0;
      for (const Measured& ideal : ceilings_[entry.bound]) {
        if (entry.bound == Bound::arithmetic && ideal.precision > measured.precision) continue;
        ceiling = std::max(ceiling, ideal.rate());
      }
      if (ceiling > 0) measured.result.share = measured.rate() / ceiling;
      report_(measured.result);
    });
  }

 private:
  void measure_ceilings(Bound bound) {
    for (const bench::Case& entry : bench::ceiling_cases(bound)) {
      Measured best;
      measure(entry, {}, [&](const Measured& measured) {
        ceilings_[bound].push_back(measured);
        if (measured.rate() >= best.rate()) best = measured;
      });
      report_(best.result);
    }
  }

  // Calls `found` for each variant of the case's last operation that `wanted` lets through.
  void measure(const bench::Case& entry, const std::string& wanted,
               const std::function<void(const Measured&)>& found) {
    const Device& device = stock_.device();
    bench::Workload work{.program = Program(stock_.activation())};
    Arena arena;
    std::string usual;
    try {
      entry.build(stock_, work);
      usual = device.compile(work.program, {.arena = &arena})->steps.back().variant;
    } catch (const Error& error) {
      found({{.name = entry.name, .bound = entry.bound, .problem = error.what()}});
      return;
    }
    Queue queue = device.queue();
    bool warm = false;
    const Operation& last = work.program.recording().operations.back();
    for (const Variant& variant : device.state().backend->variants(last)) {
      if (wanted == "default" ? variant.name != usual : !matches(variant.name, wanted)) continue;
      Measured measured{work_in(entry, work), variant.precision};
      try {
        const Executable executable = device.compile(work.program, {&arena, variant.name});
        if (!std::exchange(warm, true)) raise_clocks(device.info(), queue, executable);
        measured.result.seconds =
            seconds_per_run(queue, executable, options_.seconds) / work.repeats;
      } catch (const Error& error) {
        measured.result = {.name = entry.name, .bound = entry.bound, .problem = error.what()};
      }
      measured.result.variant = variant.name;
      measured.result.is_default = variant.name == usual;
      found(measured);
    }
  }

  bench::Stock stock_;
  const BenchOptions& options_;
  const Report& report_;
  std::map<Bound, std::vector<Measured>> ceilings_;
};

}  // namespace

std::vector<std::string> bench_case_names() {
  std::vector<std::string> names;
  for (const bench::Case& entry : bench::all_cases()) names.push_back(entry.name);
  return names;
}

void bench_kernels(const Device& device, const BenchOptions& options, const Report& report) {
  std::vector<bench::Case> cases = bench::all_cases();
  std::erase_if(cases,
                [&](const bench::Case& entry) { return !matches(entry.name, options.filter); });
  require(!cases.empty(), "bench",
          "no case's name contains '{}'; try gemm, logits, encoder, decoder, repeat, attention, "
          "cross or pick",
          options.filter);
  Session session(device, options, report);
  for (const bench::Case& entry : cases) session.run(entry);
}

std::string bench_heading() {
  return fmt::format("{:<32} {:<28} {:>11} {:>8} {:>8}  {}", "case", "variant (* default)",
                     "time, us", "TFLOP/s", "GB/s", "of ceiling");
}

std::string bench_line(const BenchResult& result) {
  const std::string start =
      fmt::format("{:<32} {:<28} ", result.name, result.variant + (result.is_default ? " *" : ""));
  if (!result.problem.empty()) return start + "not run: " + result.problem;
  constexpr std::array bounds{"arithmetic", "read", "copy"};
  const std::string share = result.share == 0
                                ? ""
                                : fmt::format("  {:>3.0f}% {}", 100 * result.share,
                                              bounds.at(static_cast<size_t>(result.bound)));
  return fmt::format("{}{:>11.1f} {:>8.3f} {:>8.1f}{}", start, result.seconds * 1e6,
                     result.flops / result.seconds / 1e12, result.bytes / result.seconds / 1e9,
                     share);
}

}  // namespace harken::kernels
