// The Vulkan back end's entry points.
#include "core/backend.h"

#include <fmt/core.h>

#include "core/self_check.h"
#include "core/work.h"
#include "vulkan/kernels.h"
#include "vulkan/panels.h"
#include "vulkan/stream.h"

namespace harken::kernels {
namespace vulkan {
namespace {

template <typename Op>
concept HasVariants = requires(const Capabilities& can, const Op& op) { variants(can, op); };

Stage plan_step(const Capabilities& can, const Step& step) {
  return {.launches = std::visit(
              [&]<typename Op>(const Op& op) {
                if constexpr (HasVariants<Op>) {
                  return plan(can, op, step.variant);
                } else {
                  return plan(op);
                }
              },
              step.operation)};
}

// GPUs do some tens of operations in the time that they move a byte.
double cost_of(const Step& step) {
  const Work work = work_of(step.operation);
  return work.flops + (20 * work.bytes) + 1;
}

class DeviceBackend : public Backend {
 public:
  explicit DeviceBackend(const Adapter& adapter)
      : runtime_(std::make_shared<Runtime>(adapter)), uploads_(runtime_, Priority::normal) {}

  [[nodiscard]] const DeviceInfo& info() const override { return adapter().info; }

  std::shared_ptr<Buffer> allocate(size_t bytes) override {
    return runtime_->allocator.allocate(bytes, Use::kernels);
  }

  std::shared_ptr<Panels> pack(const HostMatrix& matrix) override {
    const size_t bytes = panel_bytes(matrix);
    if (bytes > info().max_buffer_bytes) {
      throw Error(ErrorCode::too_large,
                  fmt::format("pack: {} rows of {} columns, padded to {}, are too many for {}",
                              matrix.rows, matrix.columns, panel_width, info().id));
    }
    const auto buffer = runtime_->allocator.allocate(bytes, Use::kernels);
    if (adapter().unified_memory && buffer->mapped() != nullptr) {
      write_panels(matrix, {buffer->mapped(), bytes});
    } else {
      std::vector<std::byte> panels(bytes);
      write_panels(matrix, panels);
      const std::lock_guard lock(uploads_mutex_);
      uploads_.write(*buffer, 0, panels);
      uploads_.finish();
    }
    return std::make_shared<DevicePanels>(matrix, buffer);
  }

  [[nodiscard]] std::vector<Variant> variants(const Operation& operation) const override {
    return std::visit(
        [&]<typename Op>(const Op& op) -> std::vector<Variant> {
          if constexpr (HasVariants<Op>) {
            return vulkan::variants(adapter().capabilities, op);
          } else {
            return {{"plain"}};
          }
        },
        operation);
  }

  std::unique_ptr<Replay> compile(std::span<const Step> steps) override {
    const Capabilities& can = adapter().capabilities;
    std::vector<Stage> stages;
    while (!steps.empty()) {
      std::optional<Stage> fused = fuse(can, steps);
      Stage& stage = stages.emplace_back(fused ? std::move(*fused) : plan_step(can, steps[0]));
      for (const Step& step : steps.first(stage.steps)) stage.cost += cost_of(step);
      steps = steps.subspan(stage.steps);
    }
    return std::make_unique<DeviceReplay>(runtime_, std::move(stages));
  }

  std::unique_ptr<Stream> stream(Priority priority) override {
    return std::make_unique<DeviceStream>(runtime_, priority);
  }

  [[nodiscard]] size_t workspace_bytes() const override { return runtime_->peak_workspace_bytes; }

 private:
  [[nodiscard]] const Adapter& adapter() const { return runtime_->context->adapter(); }

  std::shared_ptr<Runtime> runtime_;
  std::mutex uploads_mutex_;
  DeviceStream uploads_;
};

std::vector<DeviceInfo> list() {
  std::vector<DeviceInfo> devices;
  for (const Adapter& adapter : list_adapters()) devices.push_back(adapter.info);
  return devices;
}

std::shared_ptr<Backend> open(int index, const DeviceOptions& /*options*/) {
  Adapter adapter = list_adapters().at(index);
  // Each tier that fails its check gives way to the next.
  for (;;) {
    auto backend = std::make_shared<DeviceBackend>(adapter);
    const std::string fault = self_check(backend);
    if (fault.empty()) return backend;
    std::optional<MatrixUnits> units = adapter.capabilities.units;
    Dots dots = adapter.capabilities.dots;
    // A fault names its kernel.
    if (dots == Dots::fast && (!units || fault.find("dots") != std::string::npos)) {
      dots = Dots::none;
    } else if (!units) {
      throw Error(
          ErrorCode::device_failure,
          fmt::format("{} failed its check ({}); update its driver or choose another device",
                      adapter.info.id, fault));
    } else if (!std::exchange(units->reductions, false)) {
      units.reset();
    }
    const std::string failed = adapter.info.tier;
    adapter.set_tier(units, dots);
    adapter.info.warnings.push_back(fmt::format(
        "{} failed its check of the tier {} ({}), so it uses {}; updating its driver may help",
        adapter.info.id, failed, fault, adapter.info.tier));
  }
}

}  // namespace
}  // namespace vulkan

Driver vulkan_driver() { return {"vulkan", vulkan::list, vulkan::open}; }

}  // namespace harken::kernels
