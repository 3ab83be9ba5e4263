#include "core/backend.h"

#include <algorithm>

#include "core/ledger.h"
#include "gpu/self_check.h"
#include "opencl/panels.h"
#include "opencl/plan.h"
#include "opencl/stream.h"

namespace harken::kernels {
namespace opencl {
namespace {

HARKEN_OPENCL_SOURCE(half_probe);

bool computes_in_half(Context& context) {
  if (!context.hardware().may_compute_in_half) return false;
  try {
    return context.kernel(half_probe_source.name, "#define GROUP 1\n", half_probe_source.text()) !=
           nullptr;
  } catch (const Error&) {
    return false;
  }
}

Launches plan_step(const Hardware& hardware, const Step& step) {
  return visit_unrounded([&](const auto& op) { return plan(hardware, op, step.variant); },
                         step.operation);
}

class OpenclBackend : public Backend {
 public:
  explicit OpenclBackend(const Hardware& hardware)
      : context_(std::make_shared<Context>(hardware)), half_(computes_in_half(*context_)) {}

  [[nodiscard]] const DeviceInfo& info() const override { return context_->hardware().info; }

  std::shared_ptr<Buffer> allocate(size_t bytes) override {
    return std::make_shared<DeviceBuffer>(bytes, context_->allocate(bytes));
  }

  std::shared_ptr<Panels> pack(const HostMatrix& matrix) override {
    auto panels = std::make_shared<gpu::DevicePanels>(matrix, panel_shape(matrix));
    std::vector<std::byte> contents(panels->bytes());
    panels->write(matrix, contents.data());
    panels->buffer = std::make_shared<DeviceBuffer>(contents.size(),
                                                    context_->allocate(contents.size(), contents));
    return panels;
  }

  [[nodiscard]] std::vector<Variant> variants(const Operation& operation) const override {
    const auto* matmul = std::get_if<Matmul>(&operation);
    return matmul != nullptr ? matmul_variants(context_->hardware(), half_, *matmul)
                             : std::vector<Variant>{{"plain"}};
  }

  std::unique_ptr<Replay> compile(std::span<const Step> steps) override {
    std::vector<Launches> planned;
    size_t bytes = 0;
    for (const Step& step : steps) {
      for (const Launch& launch : planned.emplace_back(plan_step(context_->hardware(), step))) {
        bytes = std::max(bytes, launch.workspace_bytes());
      }
    }
    auto replay = std::make_unique<KernelList>();
    if (bytes > 0) replay->workspace = counted(allocate(bytes), nullptr, workspaces_);
    cl_mem workspace = replay->workspace ? memory_of(*replay->workspace) : nullptr;
    for (const Launches& launches : planned) {
      auto& bound = replay->steps.emplace_back();
      for (const Launch& launch : launches) bound.push_back(launch.bind(*context_, workspace));
    }
    return replay;
  }

  // OpenCL 1.2 has no priorities.
  std::unique_ptr<Stream> stream(Priority /*priority*/) override { return make_stream(context_); }

  [[nodiscard]] size_t workspace_bytes() const override { return workspaces_->peak; }

 private:
  std::shared_ptr<Context> context_;
  bool half_;
  std::shared_ptr<Ledger> workspaces_ = std::make_shared<Ledger>();
};

std::vector<DeviceInfo> list() {
  std::vector<DeviceInfo> devices;
  for (Hardware& hardware : find_hardware()) devices.push_back(std::move(hardware.info));
  return devices;
}

std::shared_ptr<Backend> open(int index, const DeviceOptions& /*options*/) {
  const Hardware hardware = find_hardware().at(index);
  auto backend = std::make_shared<OpenclBackend>(hardware);
  // On a simulator the check would take minutes.
  if (hardware.planned_as == DeviceKind::software) return backend;
  return open_checked([&](const std::string& fault, const auto& /*warnings*/) {
    return fault.empty() ? backend : nullptr;
  });
}

}  // namespace
}  // namespace opencl

Driver opencl_driver() { return {"opencl", opencl::list, opencl::open}; }

}  // namespace harken::kernels
