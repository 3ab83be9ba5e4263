// What "auto" opens, among stand-in devices whose rates are already in the cache.
#include "core/drivers.h"
#include "core/speed.h"
#include "core/system.h"
#include "core/tuning.h"
#include "tests/core/fixture.h"

namespace harken::kernels {
namespace {

using Texts = std::vector<std::string>;

// It can be opened, and fails at any work.
class Idle final : public Backend {
 public:
  explicit Idle(DeviceInfo info) : info_(std::move(info)) {}
  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  std::shared_ptr<Buffer> allocate(size_t /*bytes*/) override { fail(); }
  std::shared_ptr<Panels> pack(const HostMatrix& /*matrix*/) override { fail(); }
  [[nodiscard]] std::vector<Variant> variants(const Operation& /*op*/) const override { fail(); }
  std::unique_ptr<Replay> compile(std::span<const Step> /*steps*/) override { fail(); }
  std::unique_ptr<Stream> stream(Priority /*priority*/) override { fail(); }

 private:
  [[noreturn]] static void fail() { throw Error(ErrorCode::device_failure, "it hung"); }

  DeviceInfo info_;
};

std::vector<DeviceInfo> offered;

DeviceInfo rated(const std::string& id, DeviceKind kind, int rate) {
  const DeviceInfo info{.id = id, .name = id + std::to_string(rate), .uuid = id, .kind = kind};
  if (rate > 0) write_cached("rates", device_key(info), std::to_string(rate));
  return info;
}

DeviceInfo cpu(int rate) { return rated("cpu", DeviceKind::cpu, rate); }
DeviceInfo small(int rate) { return rated("small", DeviceKind::integrated_gpu, rate); }
DeviceInfo large() { return rated("large", DeviceKind::discrete_gpu, 0); }

DeviceInfo unusable(DeviceInfo info) {
  info.id = "old";
  info.problem = "update it";
  return info;
}

// The id of the device that is opened, and then the warnings.
Texts choose(std::vector<DeviceInfo> devices) {
  offered = std::move(devices);
  const Driver driver{"stand-in", [] { return offered; },
                      [](int index, const DeviceOptions&) -> std::shared_ptr<Backend> {
                        return std::make_shared<Idle>(offered.at(index));
                      }};
  Texts texts;
  const std::string id = open_fastest({driver}, {}, texts)->info().id;
  texts.insert(texts.begin(), id);
  return texts;
}

TEST(choice, an_integrated_gpu_is_taken_unless_the_cpu_is_clearly_faster) {
  EXPECT_EQ(choose({cpu(1800), small(100)}), Texts{"cpu"});
  EXPECT_EQ(choose({cpu(110), small(100)}), Texts{"small"});
  EXPECT_EQ(choose({cpu(100), small(900)}), Texts{"small"});
  EXPECT_EQ(choose({cpu(100), small(10), rated("other", DeviceKind::integrated_gpu, 200)}),
            Texts{"other"});
}

TEST(choice, nothing_is_measured_without_a_rival) {
  EXPECT_EQ(choose({cpu(0), small(0), large()}), Texts{"large"});
  EXPECT_EQ(choose({cpu(0), rated("emulated", DeviceKind::software, 0)}), Texts{"cpu"});
  EXPECT_EQ(choose({small(0)}), Texts{"small"});
}

TEST(choice, a_gpu_that_fails_while_it_is_measured_is_passed_over) {
  EXPECT_EQ(choose({cpu(100), small(0)}), (Texts{"cpu", "small was passed over: it hung"}));
}

TEST(choice, an_unusable_gpu_is_named_where_it_is_a_loss) {
  const std::string warning = "old was passed over: update it";
  EXPECT_EQ(choose({cpu(0), unusable(large())}), (Texts{"cpu", warning}));
  EXPECT_EQ(choose({cpu(1), small(2), unusable(large())}), (Texts{"small", warning}));
  EXPECT_EQ(choose({unusable(rated("another", DeviceKind::discrete_gpu, 0)), large()}),
            (Texts{"large", warning}));
  EXPECT_EQ(refusal([] { choose({unusable(large())}); }), "no device could be opened; " + warning);

  EXPECT_EQ(choose({unusable(large()), large()}), Texts{"large"});
  EXPECT_EQ(choose({unusable(small(0)), large()}), Texts{"large"});
  EXPECT_EQ(choose({unusable(cpu(0)), cpu(0)}), Texts{"cpu"});  // As a missing loader is listed.
}

}  // namespace
}  // namespace harken::kernels
