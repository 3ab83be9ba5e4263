// The Vulkan back end's entry points.
#include "core/backend.h"

#include <fmt/core.h>

#include "core/layout.h"
#include "core/speed.h"
#include "core/system.h"
#include "core/work.h"
#include "gpu/self_check.h"
#include "vulkan/kernels.h"
#include "vulkan/panels.h"
#include "vulkan/rounded.h"
#include "vulkan/stream.h"

namespace harken::kernels {
namespace vulkan {
namespace {

Stage plan_step(const Capabilities& can, const Step& step) {
  return {.launches = std::visit([&](const auto& op) { return plan(can, op, step.variant); },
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
    auto panels = std::make_shared<gpu::DevicePanels>(matrix, panel_shape(matrix));
    const size_t bytes = panels->bytes();
    if (bytes > info().max_buffer_bytes) {
      throw Error(ErrorCode::too_large,
                  fmt::format("pack: {} rows of {} columns, padded to {}, are too many for {}",
                              matrix.rows, matrix.columns, panel_width, info().id));
    }
    const auto buffer = runtime_->allocator.allocate(bytes, Use::kernels);
    if (adapter().unified_memory && buffer->mapped() != nullptr) {
      panels->write(matrix, buffer->mapped());
    } else {
      std::vector<std::byte> contents(bytes);
      panels->write(matrix, contents.data());
      const std::lock_guard lock(uploads_mutex_);
      uploads_.write(*buffer, 0, contents);
      uploads_.finish();
    }
    panels->buffer = buffer;
    return panels;
  }

  std::shared_ptr<Panels> pack_rounded(const HostMatrix& matrix, Rounding /*rounding*/) override {
    if (info().roundings.empty() || matrix.columns > most_turned_columns) return nullptr;
    const std::shared_ptr<Panels> given = pack(matrix);
    auto panels = std::make_shared<RoundedPanels>(
        matrix, allocate(padded_bytes(turned_bytes(matrix.rows, matrix.columns))));
    const Launch rounding = round_weights(adapter().capabilities, *given, *panels);
    DeviceReplay replay(runtime_, {Stage{.launches = {rounding}, .cost = 1}});
    const std::lock_guard lock(uploads_mutex_);
    uploads_.run(replay);
    uploads_.finish();
    return panels;
  }

  // Cross-attention needs two more buffers for the peaks.
  [[nodiscard]] bool rounds_memory() const override {
    return adapter().capabilities.bindings >= fused_bindings && !masked("memory8");
  }

  [[nodiscard]] std::vector<Variant> variants(const Operation& operation) const override {
    const Capabilities& can = adapter().capabilities;
    return std::visit([&](const auto& op) { return vulkan::variants(can, op); }, operation);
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

  [[nodiscard]] size_t workspace_bytes() const override { return runtime_->workspaces->peak; }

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

// Gives up one feature after a fault, which names its kernel. False when none is left.
bool drop_tier(Adapter& adapter, const std::string& fault) {
  std::optional<MatrixUnits> units = adapter.capabilities.units;
  Dots dots = adapter.capabilities.dots;
  if (units && units->bytes.k > 0 && fault.find("levels") != std::string::npos) {
    units->bytes = {};
  } else if (dots == Dots::fast && (!units || fault.find("dots") != std::string::npos)) {
    dots = Dots::none;
  } else if (!units) {
    return false;
  } else if (!std::exchange(units->reductions, false)) {
    units.reset();
  }
  adapter.set_tier(units, dots);
  return true;
}

// Leaves `adapter` at the tier that passed.
std::shared_ptr<Backend> open_soundest(Adapter& adapter) {
  const auto next_tier = [&](const std::string& fault, const auto& warnings) {
    adapter.info.warnings = warnings;
    return fault.empty() || drop_tier(adapter, fault) ? std::make_shared<DeviceBackend>(adapter)
                                                      : nullptr;
  };
  // A software device would spend seconds on compiling the rest.
  const bool software = adapter.info.kind == DeviceKind::software;
  return open_checked(next_tier, software ? Checked::products_and_attention : Checked::whole_step);
}

// Some drivers offer matrix units that their GPU lacks, and emulate them slowly, so the two tiers
// race once. A software device is there to test them.
std::shared_ptr<Backend> open(int index, const DeviceOptions& /*options*/) {
  Adapter adapter = list_adapters().at(index);
  std::shared_ptr<Backend> backend = open_soundest(adapter);
  if (!adapter.capabilities.units || adapter.info.kind == DeviceKind::software) return backend;
  adapter.set_tier(std::nullopt, adapter.capabilities.dots);
  try {
    const std::optional<double> known = known_gemm_rate(adapter.info);
    const double plain = known ? *known : gemm_rate(std::make_shared<DeviceBackend>(adapter));
    return is_clearly_faster(plain, gemm_rate(backend)) ? open_soundest(adapter) : backend;
  } catch (const Error&) {
    return backend;  // It has passed its check.
  }
}

}  // namespace
}  // namespace vulkan

Driver vulkan_driver() { return {"vulkan", vulkan::list, vulkan::open}; }

}  // namespace harken::kernels
