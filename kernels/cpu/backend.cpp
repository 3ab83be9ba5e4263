// The CPU as a device. Streams do their work inside `run`, on the calling thread and the team.
#include "core/backend.h"

#include <fmt/core.h>

#include <chrono>
#include <cstring>

#include "core/system.h"
#include "cpu/panels.h"
#include "cpu/replay.h"

namespace harken::kernels {
namespace cpu {
namespace {

constexpr int max_threads = 1024;

DeviceInfo describe(int threads) {
  const std::optional<Tier> tier = best_tier();
  const HostMemory memory = host_memory();
  return {.id = "cpu",
          .name = processor_name(),
          .driver = "cpu",
          .tier = tier ? tier->name : "",
          .problem = tier ? "" : "this processor lacks SSSE3; use a GPU or a newer machine",
          .kind = DeviceKind::cpu,
          .memory_bytes = memory.total,
          .free_bytes = memory.available,
          .max_buffer_bytes = size_t{1} << 40,
          .activation = DType::f32,
          .threads = threads == 0 ? available_cores() : threads,
          .weight_order = tier ? order_of(*tier) : 0};
}

struct Processor {
  Processor(const Tier& tier, int threads)
      : team(threads), context{tier.floats, tier.integers, tier.amx, team} {}

  Team team;
  Turns turns;
  Context context;
};

class HostStream : public Stream {
 public:
  HostStream(std::shared_ptr<Processor> processor, Priority priority)
      : processor_(std::move(processor)), priority_(priority) {}

  void write(Buffer& to, size_t offset, std::span<const std::byte> bytes) override {
    std::copy(bytes.begin(), bytes.end(), data_of(to) + offset);
  }

  void read(const Buffer& from, size_t offset, std::span<std::byte> bytes) override {
    std::copy_n(data_of(from) + offset, bytes.size(), bytes.begin());
  }

  void run(Replay& replay) override {
    Turn turn(processor_->turns, priority_);
    for (const Task& task : static_cast<TaskList&>(replay).tasks) {
      turn.share();
      task.run(processor_->context);
    }
  }

  std::vector<double> run_timed(Replay& replay) override {
    std::vector<double> seconds;
    Turn turn(processor_->turns, priority_);
    for (const Task& task : static_cast<TaskList&>(replay).tasks) {
      turn.share();
      const auto start = std::chrono::steady_clock::now();
      task.run(processor_->context);
      const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
      seconds.resize(task.step);
      seconds.push_back(time.count());
    }
    return seconds;
  }

  void finish() override {}

 private:
  std::shared_ptr<Processor> processor_;
  Priority priority_;
};

class HostBackend : public Backend {
 public:
  HostBackend(const Tier& tier, DeviceInfo info)
      : tier_(tier),
        info_(std::move(info)),
        processor_(std::make_shared<Processor>(tier, info_.threads)) {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  std::shared_ptr<Buffer> allocate(size_t bytes) override {
    return std::make_shared<HostBuffer>(bytes, allocate_bytes(bytes));
  }

  std::shared_ptr<Panels> pack(const HostMatrix& matrix) override {
    return std::make_shared<HostPanels>(matrix, tier_, slabs_);
  }

  [[nodiscard]] HostMatrix reorder(const HostMatrix& matrix) override {
    if (!fills_panels(matrix, tier_)) return matrix;
    const auto both =
        std::make_shared<std::pair<std::shared_ptr<Panels>, HostMatrix>>(pack(matrix), matrix);
    HostMatrix result = matrix;
    result.data = {host(*both->first).data(0, 0), matrix.data.size()};
    result.owner = both;
    result.order = order_of(tier_);
    return result;
  }

  [[nodiscard]] std::vector<Variant> variants(const Operation& operation) const override {
    return variants_of(operation, tier_);
  }

  std::unique_ptr<Replay> compile(std::span<const Step> steps) override {
    return std::make_unique<TaskList>(steps, tier_);
  }

  std::unique_ptr<Stream> stream(Priority priority) override {
    return std::make_unique<HostStream>(processor_, priority);
  }

  [[nodiscard]] size_t workspace_bytes() const override { return processor_->team.scratch_bytes(); }

 private:
  Tier tier_;
  DeviceInfo info_;
  Slabs slabs_;
  std::shared_ptr<Processor> processor_;
};

std::vector<DeviceInfo> list() { return {describe(0)}; }

std::shared_ptr<Backend> open(int /*index*/, const DeviceOptions& options) {
  if (options.threads < 0 || options.threads > max_threads) {
    throw Error(ErrorCode::invalid_argument, fmt::format("cannot run {} threads; ask for 1 to {}",
                                                         options.threads, max_threads));
  }
  DeviceInfo info = describe(options.threads);
  if (!info.problem.empty()) throw Error(ErrorCode::no_device, info.problem);
  return std::make_shared<HostBackend>(*best_tier(), std::move(info));
}

}  // namespace
}  // namespace cpu

Driver cpu_driver() { return {"cpu", cpu::list, cpu::open}; }

}  // namespace harken::kernels
