#include "core/backend.h"

#include <algorithm>
#include <chrono>

#include "core/require.h"
#include "core/system.h"
#include "reference/reference.h"

namespace harken::kernels {
namespace reference {

HostPanels::HostPanels(const HostMatrix& source)
    : Panels(source),
      matrix(source),
      values_(std::make_shared<HostBuffer>(source.rows * source.row_bytes())),
      scales_(source.scales.begin(), source.scales.end()),
      offsets_(source.offsets.begin(), source.offsets.end()) {
  values_->data.assign(source.data.begin(), source.data.end());
  values_->data.resize(values_->bytes());
  matrix.data = values_->data;
  matrix.scales = scales_;
  matrix.offsets = offsets_;
  matrix.owner = nullptr;
}

size_t HostPanels::bytes() const {
  return values_->bytes() + ((scales_.size() + offsets_.size()) * sizeof(float));
}

Tensor HostPanels::tiles() const {
  return Tensor::over(values_, type(), {1, 1, matrix.rows, matrix.columns});
}

std::vector<float> values_of(const Tensor& tensor) {
  std::vector<float> values;
  values.reserve(tensor.elements());
  for_each_index(tensor.shape, [&](const Index& at) { values.push_back(load(tensor, at)); });
  return values;
}

void check_index(const char* operation, int64_t index, int64_t limit) {
  require(index >= 0 && index < limit, operation, "the index {} is not within 0 to {}", index,
          limit - 1);
}

void run(const gpu::Launch& op) {
#define ENTRY(kernel) kernel,
  constexpr std::array definitions{PORTABLE_KERNELS(ENTRY)};
  definitions.at(op.number)(op);
}

namespace {

struct StepList final : Replay {
  std::vector<Step> steps;
};

// Does everything at once, on the caller's thread.
class ImmediateStream final : public Stream {
 public:
  void write(Buffer& to, size_t offset, std::span<const std::byte> bytes) override {
    std::copy(bytes.begin(), bytes.end(), static_cast<HostBuffer&>(to).data.data() + offset);
  }

  void run(Replay& replay) override { run_timed(replay); }

  std::vector<double> run_timed(Replay& replay) override {
    using Clock = std::chrono::steady_clock;
    std::vector<double> seconds;
    for (const Step& step : static_cast<StepList&>(replay).steps) {
      const auto start = Clock::now();
      std::visit([](const auto& op) { reference::run(op); }, step.operation);
      seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
    }
    return seconds;
  }

  void read(const Buffer& from, size_t offset, std::span<std::byte> bytes) override {
    std::copy_n(static_cast<const HostBuffer&>(from).data.data() + offset, bytes.size(),
                bytes.data());
  }

  void finish() override {}
};

DeviceInfo describe_host() {
  const HostMemory memory = host_memory();
  return {.id = "reference",
          .name = "Plain loops with double sums",
          .tier = "reference",
          .kind = DeviceKind::software,
          .memory_bytes = memory.total,
          .free_bytes = memory.available,
          .max_buffer_bytes = std::max<size_t>(memory.total, size_t{1} << 30)};
}

class ReferenceBackend final : public Backend {
 public:
  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  std::shared_ptr<Buffer> allocate(size_t bytes) override {
    return std::make_shared<HostBuffer>(bytes);
  }

  std::shared_ptr<Panels> pack(const HostMatrix& matrix) override {
    return std::make_shared<HostPanels>(matrix);
  }

  [[nodiscard]] bool can_fold(const MemorySpec& /*spec*/) const override { return true; }
  [[nodiscard]] bool rounds_memory() const override { return true; }

  [[nodiscard]] std::vector<Variant> variants(const Operation& /*operation*/) const override {
    return {{.name = "reference"}};
  }

  std::unique_ptr<Replay> compile(std::span<const Step> steps) override {
    auto replay = std::make_unique<StepList>();
    replay->steps.assign(steps.begin(), steps.end());
    return replay;
  }

  std::unique_ptr<Stream> stream(Priority /*priority*/) override {
    return std::make_unique<ImmediateStream>();
  }

 private:
  DeviceInfo info_ = describe_host();
};

}  // namespace
}  // namespace reference

Driver reference_driver() {
  return {.name = "reference",
          .list = [] { return std::vector{reference::describe_host()}; },
          .open = [](int /*index*/, const DeviceOptions& /*options*/) -> std::shared_ptr<Backend> {
            return std::make_shared<reference::ReferenceBackend>();
          }};
}

}  // namespace harken::kernels
