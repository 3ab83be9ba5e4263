// Runs the table of cases, with every variant, on one device and on the reference back end.
//
//   HARKEN_TEST_DEVICE   the device; cpu when unset. One that is missing is a failure.
//   HARKEN_TEST_TIER     a regular expression that the device's tier must contain
//   HARKEN_TEST_VARIANT  only the variants whose names contain this, or with "default" the
//                        defaults. A name that no case has is a failure.
//   HARKEN_TEST_EVERY    N runs only one in N of each operation's cases
//   HARKEN_TEST_LARGE    1 adds the shapes of real models, for real GPUs
//   HARKEN_TEST_RANDOM   how many random cases each operation gets, from HARKEN_TEST_SEED
//   HARKEN_TEST_VERBOSE  1 prints each variant's largest error as a share of its tolerance
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/device_state.h"
#include "core/drivers.h"
#include "core/system.h"
#include "tests/table.h"

namespace harken::kernels::testing {

using AddCases = void(Table&);
AddCases HARKEN_OPS_CASES;  // The build lists one for each folder of ops/.

namespace {

std::shared_ptr<Backend> tested_backend;
std::set<std::string> variants_run;  // Of operations that have a choice.
bool compared_any = false;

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
      compared_any = true;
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
  for (const auto add :
       {add_matmul_cases, add_linear_cases, add_rounded_cases, HARKEN_OPS_CASES, add_row_cases,
        add_attention_cases, add_relative_attention_cases, add_pick_cases, add_layer_cases}) {
    add(table);
  }
  // Counted from the end, since an operation's first cases are its trivial ones.
  const int every = std::max(1, number_from("HARKEN_TEST_EVERY", 1));
  std::map<std::string, int> later;
  for (const Case& entry : table.cases) ++later[entry.operation];
  for (const Case& entry : table.cases) {
    if (--later[entry.operation] % every != 0) continue;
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

// A mistyped filter or variant would otherwise pass, having checked nothing.
void require_something_ran() {
  if (::testing::UnitTest::GetInstance()->test_to_run_count() == 0) {
    throw std::runtime_error("no test matches the filter");
  }
  const std::string wanted = base::environment("HARKEN_TEST_VARIANT");
  if (!wanted.empty() && !compared_any) {
    throw std::runtime_error(fmt::format("no case that ran has the variant '{}'", wanted));
  }
}

}  // namespace

Device tested_device(size_t max_buffer_bytes) {
  return Device(tested_backend, {.max_buffer_bytes = max_buffer_bytes});
}

// A tier that was dropped would otherwise pass unseen.
TEST(device, has_the_intended_tier) {
  const DeviceInfo& info = tested_backend->info();
  for (const std::string& warning : info.warnings) ADD_FAILURE() << warning;
  const std::string wanted = base::environment("HARKEN_TEST_TIER");
  const ::testing::Matcher<std::string> intended = ::testing::ContainsRegex(wanted);
  EXPECT_TRUE(intended.Matches(info.tier)) << info.tier << " is not " << wanted;
}

}  // namespace harken::kernels::testing

int main(int argc, char** argv) {
  namespace tests = harken::kernels::testing;
  ::testing::InitGoogleTest(&argc, argv);
  int status = 1;
  try {
    tests::open_tested_backend();
    tests::register_table();
    status = RUN_ALL_TESTS();
    if (!::testing::GTEST_FLAG(list_tests)) tests::require_something_ran();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "kernel_tests: %s\n", error.what());
    status = 1;
  }
  fmt::print("{} variants ran: {}\n", tests::variants_run.size(),
             fmt::join(tests::variants_run, " "));
  tests::tested_backend.reset();  // Before drivers are torn down at exit.
  return status;
}
