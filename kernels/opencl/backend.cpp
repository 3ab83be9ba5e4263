#include "core/backend.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "core/self_check.h"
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
    return Launch(half_probe_source, 1, 1, false).bind(context, nullptr).kernel != nullptr;
  } catch (const Error&) {
    return false;
  }
}

Launches plan_step(const Hardware& hardware, const Step& step) {
  return std::visit(
      [&]<typename T>(const T& operation) {
        if constexpr (std::is_same_v<T, Matmul>) {
          return plan(hardware, operation, step.variant);
        } else {
          return plan(hardware, operation);
        }
      },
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
    return pack_panels(*context_, matrix);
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
    if (bytes > 0) replay->workspace = allocate_workspace(bytes);
    cl_mem workspace = replay->workspace ? memory_of(*replay->workspace) : nullptr;
    for (const Launches& launches : planned) {
      auto& bound = replay->steps.emplace_back();
      for (const Launch& launch : launches) bound.push_back(launch.bind(*context_, workspace));
    }
    return replay;
  }

  // OpenCL 1.2 has no priorities.
  std::unique_ptr<Stream> stream(Priority /*priority*/) override { return make_stream(context_); }

  [[nodiscard]] size_t workspace_bytes() const override {
    const std::lock_guard lock(mutex_);
    return peak_workspace_bytes_;
  }

 private:
  std::shared_ptr<Buffer> allocate_workspace(size_t bytes) {
    std::shared_ptr<Buffer> workspace = allocate(bytes);
    const std::lock_guard lock(mutex_);
    std::erase_if(workspaces_, [](const auto& other) { return other.expired(); });
    workspaces_.push_back(workspace);
    size_t held = 0;
    for (const auto& other : workspaces_) {
      if (const auto alive = other.lock()) held += alive->bytes();
    }
    peak_workspace_bytes_ = std::max(peak_workspace_bytes_, held);
    return workspace;
  }

  std::shared_ptr<Context> context_;
  bool half_;
  mutable std::mutex mutex_;
  std::vector<std::weak_ptr<Buffer>> workspaces_;
  size_t peak_workspace_bytes_ = 0;
};

std::vector<DeviceInfo> list() {
  std::vector<DeviceInfo> devices;
  for (Hardware& hardware : find_hardware()) devices.push_back(std::move(hardware.info));
  return devices;
}

std::shared_ptr<Backend> open(int index, const DeviceOptions& /*options*/) {
  const std::vector<Hardware> found = find_hardware();
  if (index < 0 || static_cast<size_t>(index) >= found.size()) {
    throw Error(ErrorCode::no_device,
                fmt::format("there is no device opencl:{}; choose a listed one", index));
  }
  std::shared_ptr<Backend> backend = std::make_shared<OpenclBackend>(found[index]);
  // On a simulator the check would take minutes.
  if (found[index].planned_as == DeviceKind::software) return backend;
  if (const std::string fault = self_check(backend); !fault.empty()) {
    throw Error(
        ErrorCode::no_device,
        fmt::format("opencl:{} failed its self-check, so choose another device: {}", index, fault));
  }
  return backend;
}

}  // namespace
}  // namespace opencl

Driver opencl_driver() { return {"opencl", opencl::list, opencl::open}; }

}  // namespace harken::kernels
