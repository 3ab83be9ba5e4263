// Runs the table of cases, with every variant, on one device and on the reference back end.
//
//   HARKEN_TEST_DEVICE   the device; cpu when unset. One that is missing is a failure.
//   HARKEN_TEST_TIER     text that the device's tier must contain
//   HARKEN_TEST_VARIANT  only the variants whose names contain this, or with "default" the defaults
//   HARKEN_TEST_LARGE    1 adds the shapes of real models, for real GPUs
//   HARKEN_TEST_RANDOM   how many random cases each operation gets, from HARKEN_TEST_SEED
//   HARKEN_TEST_VERBOSE  1 prints each variant's largest error as a share of its tolerance
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "core/device_state.h"
#include "core/drivers.h"
#include "core/system.h"
#include "tests/table.h"

namespace harken::kernels::testing {
namespace {

std::shared_ptr<Backend> tested_backend;
std::set<std::string> variants_run;  // Of operations that have a choice.

int number_from(const char* variable, int fallback) {
  const std::string text = base::environment(variable);
  return text.empty() ? fallback : std::stoi(text);
}

// The kernels that an executable uses, and the coarsest of their precisions.
std::pair<std::string, Precision> kernels_of(const Compiled& compiled) {
  std::set<std::string> names;
  Precision precision = Precision::f32;
  for (const Step& step : compiled.steps) {
    names.insert(fmt::format(" {}:{}", name_of(step.operation), step.variant));
    for (const Variant& variant : compiled.backend->variants(step.operation)) {
      if (variant.name == step.variant) precision = std::max(precision, variant.precision);
    }
  }
  std::string text;
  for (const std::string& name : names) text += name;
  return {text, precision};
}

void note_variants(const Compiled& compiled) {
  for (const Step& step : compiled.steps) {
    if (compiled.backend->variants(step.operation).size() > 1)
      variants_run.insert(fmt::format("{}:{}", name_of(step.operation), step.variant));
  }
}

// The empty name stands for the defaults.
std::vector<std::string> variants_to_try(const Rig& rig) {
  const std::string wanted = base::environment("HARKEN_TEST_VARIANT");
  std::vector<std::string> names;
  if (wanted == "default") return {""};
  if (wanted.empty()) names.emplace_back();
  for (const Variant& variant : rig.device().variants(rig.program)) {
    if (variant.name.find(wanted) != std::string::npos) names.push_back(variant.name);
  }
  return names;
}

class CaseTest : public ::testing::Test {
 public:
  explicit CaseTest(Case entry) : case_(std::move(entry)) {}

  void TestBody() override {
    try {
      check_variants(built(tested_device(case_.max_buffer_bytes), false));
    } catch (const NotOffered& missing) {
      GTEST_SKIP() << missing.what;
    }
  }

 private:
  [[nodiscard]] Rig built(const Device& device, bool oracle) const {
    Rig rig(device, case_.operation + case_.name, case_.activation, oracle);
    case_.build(rig);
    return rig;
  }

  [[nodiscard]] std::vector<Image> reference_images() const {
    const Device reference("reference");
    const Rig rig = built(reference, true);
    Queue queue = reference.queue();
    return rig.run(reference.compile(rig.program), {}, queue);
  }

  void check_variants(const Rig& rig) const {
    std::vector<Image> expected;
    std::set<std::string> tried;
    Queue queue = rig.device().queue();
    Arena arena;
    for (const std::string& variant : variants_to_try(rig)) {
      SCOPED_TRACE("variant " + (variant.empty() ? "by default" : variant));
      const Executable executable = rig.device().compile(rig.program, {&arena, variant});
      const auto [kernels, precision] = kernels_of(*executable);
      if (!tried.insert(kernels).second) continue;
      if (expected.empty()) expected = reference_images();
      const Verdict verdict = rig.judge(rig.run(executable, arena, queue), expected, precision);
      note_variants(*executable);
      if (!verdict.failure.empty()) ADD_FAILURE() << verdict.failure << "Kernels:" << kernels;
      if (number_from("HARKEN_TEST_VERBOSE", 0) != 0) {
        fmt::print("{:.2f} {}.{}{}\n", verdict.worst, case_.operation, case_.name, kernels);
      }
    }
  }

  Case case_;
};

void register_table() {
  Table table{.large = number_from("HARKEN_TEST_LARGE", 0) != 0,
              .random_cases = number_from("HARKEN_TEST_RANDOM", 6),
              .seed = static_cast<uint32_t>(number_from("HARKEN_TEST_SEED", 1))};
  for (const auto add : {add_matmul_cases, add_linear_cases, add_repeat_cases, add_row_cases,
                         add_attention_cases, add_pick_cases, add_layer_cases}) {
    add(table);
  }
  for (const Case& entry : table.cases) {
    ::testing::RegisterTest(entry.operation.c_str(), entry.name.c_str(), nullptr, nullptr, __FILE__,
                            __LINE__, [entry] { return new CaseTest(entry); });
  }
}

void open_tested_backend() {
  const std::string name = base::environment("HARKEN_TEST_DEVICE");
  std::vector<std::string> passed_over;
  tested_backend = open_backend(name.empty() ? "cpu" : name, {}, passed_over);
  const DeviceInfo& info = tested_backend->info();
  fmt::print("{}: {}, driver {}, tier {}\n", info.id, info.name, info.driver, info.tier);
}

}  // namespace

Device tested_device(size_t max_buffer_bytes) {
  return Device(tested_backend, {.max_buffer_bytes = max_buffer_bytes});
}

// A tier that was dropped would otherwise pass unseen.
TEST(device, has_the_intended_tier) {
  const DeviceInfo& info = tested_backend->info();
  for (const std::string& warning : info.warnings) ADD_FAILURE() << warning;
  EXPECT_NE(info.tier.find(base::environment("HARKEN_TEST_TIER")), std::string::npos) << info.tier;
}

}  // namespace harken::kernels::testing

int main(int argc, char** argv) {
  namespace tests = harken::kernels::testing;
  ::testing::InitGoogleTest(&argc, argv);
  try {
    tests::open_tested_backend();
    tests::register_table();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "kernel_tests: %s\n", error.what());
    return 1;
  }
  const int status = RUN_ALL_TESTS();
  fmt::print("{} variants ran: {}\n", tests::variants_run.size(),
             fmt::join(tests::variants_run, " "));
  tests::tested_backend.reset();  // Before drivers are torn down at exit.
  return status;
}
