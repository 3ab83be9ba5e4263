// The tuner, the self-check, their cache and the benchmark. CTest gives them a cache folder of
// their own.
#include "harken/kernels/tune.h"

#include <chrono>
#include <fstream>
#include <thread>

#include "core/device_state.h"
#include "core/system.h"
#include "gpu/self_check.h"
#include "harken/kernels/bench.h"
#include "tests/core/fixture.h"

namespace harken::kernels {
namespace {

namespace fs = std::filesystem;

// The reference back end with variants that are named for their faults: "slow" waits, "wrong" adds
// a GELU, "coarse" claims a lower precision, and one named after an operation spoils that.
class Flawed final : public Backend {
 public:
  Flawed(std::vector<Variant> offered, const std::string& driver)
      : offered_(std::move(offered)), info_(real_->info()) {
    info_.driver = driver;
  }
  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  std::shared_ptr<Buffer> allocate(size_t bytes) override { return real_->allocate(bytes); }
  std::shared_ptr<Panels> pack(const HostMatrix& matrix) override { return real_->pack(matrix); }
  [[nodiscard]] std::vector<Variant> variants(const Operation& /*operation*/) const override {
    return offered_;
  }

  std::unique_ptr<Replay> compile(std::span<const Step> steps) override {
    std::vector<Step> changed(steps.begin(), steps.end());
    for (Step& step : changed) {
      if (auto* product = std::get_if<Matmul>(&step.operation))
        product->activation = step.variant == "wrong" ? Activation::gelu : Activation::none;
    }
    for (Step& step : changed) spoil(step.operation, step.variant);
    slow_ = steps.back().variant == "slow";
    return real_->compile(changed);
  }

  std::unique_ptr<Stream> stream(Priority priority) override {
    return std::make_unique<Waiting>(real_->stream(priority), slow_);
  }

 private:
  static void spoil(Operation& operation, const std::string& variant) {
    if (variant != name_of(operation)) return;
    if (auto* op = std::get_if<LayerNorm>(&operation)) op->norm.epsilon = 1;
    if (auto* op = std::get_if<SelfAttention>(&operation)) op->cache.values = op->cache.keys;
    if (auto* op = std::get_if<CrossAttention>(&operation)) {
      auto memory = std::make_shared<MemoryState>(*op->memory);
      memory->values = memory->keys;
      op->memory = memory;
    }
    if (auto* op = std::get_if<Pick>(&operation)) op->k = 1;
    if (auto* op = std::get_if<LogSpectrum>(&operation)) op->spectrum.shift = 1;
    if (auto* op = std::get_if<RelativeAttention>(&operation)) op->heads = 2;
  }

  struct Waiting final : Stream {
    Waiting(std::unique_ptr<Stream> stream, const bool& wait)
        : real(std::move(stream)), slow(wait) {}
    void write(Buffer& to, size_t offset, std::span<const std::byte> bytes) override {
      real->write(to, offset, bytes);
    }
    void run(Replay& replay) override {
      if (slow) std::this_thread::sleep_for(std::chrono::milliseconds(150));
      real->run(replay);
    }
    std::vector<double> run_timed(Replay& replay) override { return real->run_timed(replay); }
    void read(const Buffer& from, size_t offset, std::span<std::byte> bytes) override {
      real->read(from, offset, bytes);
    }
    void finish() override {}

    std::unique_ptr<Stream> real;
    const bool& slow;
  };

  std::shared_ptr<Backend> real_ = reference_driver().open(0, {});
  std::vector<Variant> offered_;
  DeviceInfo info_;
  bool slow_ = false;  // Of what was compiled last.
};

class Cached : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(base::cache_folder().filename(), "test_cache")
        << "set HARKEN_CACHE to a folder of that name";
    fs::remove_all(base::cache_folder());
  }

  static Device flawed(const std::vector<Variant>& offered, const std::string& driver = "1") {
    return Device(std::make_shared<Flawed>(offered, driver));
  }

  static Program product(const Device& device, int64_t rows) {
    Program program;
    for (int i = 0; i < 2; ++i)
      program.matmul(device.allocate(f32, {rows, 5}), device.allocate(f32, {5, 3}));
    return program;
  }

  static std::string chosen(const Device& device, int64_t rows) {
    return device.compile(product(device, rows))->steps[1].variant;
  }

  static void damage(const char* kind) {
    for (const auto& entry : fs::directory_iterator(base::cache_folder() / kind)) {
      std::fstream(entry.path(), std::ios::in | std::ios::out | std::ios::binary)
          .seekp(-2, std::ios::end)
          .put('#');
    }
  }
};

TEST_F(Cached, BlobsComeBackOnlyWhole) {
  const std::string blob("a\0\r\nb", 5);
  EXPECT_FALSE(read_cached("kind", "key"));
  write_cached("kind", "key", blob);
  EXPECT_EQ(read_cached("kind", "key"), blob);
  EXPECT_FALSE(read_cached("kind", "other"));
  damage("kind");
  EXPECT_FALSE(read_cached("kind", "key"));
}

// The cache takes no lock, so threads meet in it just as processes do.
TEST_F(Cached, RivalWritersNeverShowAReaderPartOfABlob) {
  const std::string blobs[] = {std::string(100000, 'a'), std::string(50000, 'b')};
  const auto write_and_read = [&](const std::string& mine) {
    for (int turn = 0; turn < 100; ++turn) {
      write_cached("kind", "key", mine);
      const std::optional<std::string> seen = read_cached("kind", "key");
      ASSERT_TRUE(seen == blobs[0] || seen == blobs[1]);
    }
  };
  std::thread rival(write_and_read, blobs[0]);
  write_and_read(blobs[1]);
  rival.join();
  EXPECT_EQ(std::distance(fs::directory_iterator(base::cache_folder() / "kind"), {}), 1);
}

TEST_F(Cached, WinnersServeTheSameShapeDeviceAndDriver) {
  const std::vector<Variant> offered{{"slow"}, {"fast"}};
  const Device device = flawed(offered);
  const std::vector<Tuned> tuned = tune(device, product(device, 4));
  ASSERT_EQ(tuned.size(), 1U);
  EXPECT_EQ(tuned[0].operation, "matmul f32 [4, 5] f32 [5, 3] to f32 [4, 3]");
  EXPECT_EQ(tuned[0].variant, "fast");
  EXPECT_EQ(chosen(device, 4), "fast");
  EXPECT_EQ(chosen(flawed(offered), 4), "fast");
  EXPECT_EQ(chosen(flawed(offered), 6), "slow");
  EXPECT_EQ(chosen(flawed(offered, "2"), 4), "slow");
  EXPECT_EQ(chosen(flawed({{"slow"}, {"renamed"}}), 4), "slow");
  damage("tuning");
  EXPECT_EQ(chosen(flawed(offered), 4), "slow");
}

TEST_F(Cached, WrongOrCoarserVariantsNeverWin) {
  const Device device = flawed({{"slow"}, {"wrong"}, {"coarse", Precision::f16}});
  const std::vector<Tuned> tuned = tune(device, product(device, 4));
  ASSERT_EQ(tuned.size(), 1U);
  ASSERT_EQ(tuned[0].rejections.size(), 1U);
  EXPECT_TRUE(tuned[0].rejections[0].starts_with("the matmul kernel wrong gave "));
  EXPECT_EQ(chosen(device, 4), "slow");
}

TEST_F(Cached, SelfCheckCatchesAWrongKernelAndRemembersAPass) {
  const auto check = [](const char* variant, const char* driver) {
    return self_check(std::make_shared<Flawed>(std::vector<Variant>{{variant}}, driver));
  };
  EXPECT_TRUE(check("wrong", "1").starts_with("the matmul kernel wrong gave "));
  EXPECT_EQ(check("right", "1"), "");
  EXPECT_EQ(check("wrong", "1"), "");
  EXPECT_NE(check("wrong", "2"), "");
}

TEST_F(Cached, SelfCheckCoversAWholeStep) {
  for (const std::string name : {"layer_norm", "self_attention", "cross_attention", "pick",
                                 "log_spectrum", "relative_attention"}) {
    const auto backend = std::make_shared<Flawed>(std::vector<Variant>{{name}}, name);
    EXPECT_EQ(self_check(backend, Checked::products_and_attention), "");
    EXPECT_TRUE(self_check(backend).starts_with("the " + name + " kernel ")) << name;
  }
}

TEST_F(Cached, OpeningFallsBackFromATierThatFailsItsCheck) {
  std::vector<std::string> last_warnings;
  const auto open = [&](std::vector<const char*> tiers) {
    return open_checked([&](const std::string& /*fault*/, const auto& warnings) {
      last_warnings = warnings;
      const char* variant = tiers.at(warnings.size());
      return variant != nullptr ? std::make_shared<Flawed>(std::vector<Variant>{{variant}}, variant)
                                : nullptr;
    });
  };
  EXPECT_EQ(open({"wrong", "right"})->info().driver, "right");
  ASSERT_EQ(last_warnings.size(), 1U);
  const char* failure = "reference failed its check of the tier reference (the matmul kernel wrong";
  EXPECT_TRUE(last_warnings[0].starts_with(failure));
  EXPECT_TRUE(refusal([&] { return open({"wrong", nullptr}); }).starts_with(failure));
}

TEST(Bench, ReportsTheWorkOfTheCasesThatMatch) {
  std::vector<BenchResult> results;
  const auto keep = [&](const BenchResult& result) { results.push_back(result); };
  const Device device("reference");
  bench_kernels(device, {.filter = "pick_1x, nothing", .seconds = 0.001, .ceilings = false}, keep);
  ASSERT_EQ(results.size(), 1U);
  EXPECT_EQ(results[0].problem, "");
  EXPECT_EQ(results[0].bytes, 4 * (51866 + 1621 + 10 + 3));
  EXPECT_TRUE(bench_line(results[0]).starts_with("pick_1x51866_top_1 "));
  EXPECT_TRUE(refusal([&] {
                bench_kernels(device, {.filter = "nothing"}, keep);
              }).starts_with("bench: no case's name contains 'nothing'"));
}

}  // namespace
}  // namespace harken::kernels
