// The CUDA back end's devices and entry points.
#include "core/backend.h"

#include <fmt/core.h>

#include <utility>

#include "core/system.h"
#include "cuda/lower.h"
#include "cuda/stream.h"
#include "gpu/self_check.h"

namespace harken::kernels {
namespace cuda {
namespace {

constexpr int oldest_capability = 75;

CUdevice device_at(int index) {
  CUdevice device = 0;
  check(api().cuDeviceGet(&device, index), "find a device");
  return device;
}

// Free memory is known only within a context, and making one is slow, so it is read on opening.
DeviceInfo describe(int index, bool general) {
  const CUdevice device = device_at(index);
  const Features features(device, general);
  DeviceInfo info{.id = fmt::format("cuda:{}", index),
                  .driver = api().version,
                  .tier = features.hopper ? "hopper" : "general",
                  .activation = DType::f16};
  std::array<char, 256> name{};
  CUuuid uuid{};
  check(api().cuDeviceGetName(name.data(), name.size() - 1, device), "read a device's name");
  check(api().cuDeviceGetUuid(&uuid, device), "read a device's identifier");
  check(api().cuDeviceTotalMem(&info.memory_bytes, device), "read a device's memory");
  info.name = name.data();
  for (const char byte : uuid.bytes)
    info.uuid += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  info.kind = attribute(device, CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0 ? DeviceKind::integrated_gpu
                                                                     : DeviceKind::discrete_gpu;
  info.free_bytes = info.max_buffer_bytes = info.memory_bytes;
  if (features.capability < oldest_capability) {
    info.problem =
        "the CUDA kernels need a Turing GPU (GeForce 16 or 20 series) or later; use vulkan";
  }
  return info;
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(int index, bool general, std::vector<std::string> warnings)
      : gpu_(std::make_shared<Gpu>(device_at(index), general)), info_(describe(index, general)) {
    info_.warnings = std::move(warnings);
    const Current current(*gpu_);
    gpu_->kernel(Module::elementwise, "expand");  // A build without code for this chip fails here.
    check(api().cuMemGetInfo(&info_.free_bytes, &info_.memory_bytes), "read a device's memory");
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  std::shared_ptr<Buffer> allocate(size_t bytes) override {
    return std::make_shared<DeviceBuffer>(gpu_, bytes);
  }

  std::shared_ptr<Panels> pack(const HostMatrix& matrix) override {
    narrow(std::max(matrix.rows, matrix.columns));
    return std::make_shared<DevicePanels>(gpu_, matrix);
  }

  [[nodiscard]] bool can_fold(const MemorySpec& spec) const override {
    return cuda::can_fold(gpu_->features(), spec);
  }

  // Folding halves what a row reads, but costs three more kernels a layer, and rows share nothing.
  [[nodiscard]] bool prefers_folding(const MemorySpec& spec) const override {
    constexpr int even_slots = 16;  // Where the two forms are level on an H100, at width 1,280.
    return spec.run == 1 && spec.slots >= even_slots;
  }

  std::shared_ptr<const Folding> fold(const MemoryLayer& layer) override {
    const Current current(*gpu_);
    Plan plan(workspace());
    auto folding = cuda::fold(plan, layer);
    for (const Launch& launch : plan.launches()) launch.queue(CU_STREAM_PER_THREAD, false);
    check(api().cuStreamSynchronize(CU_STREAM_PER_THREAD), "fold a layer's projections");
    return folding;
  }

  [[nodiscard]] std::vector<Variant> variants(const Operation& operation) const override {
    return variants_of(gpu_->features(), operation);
  }

  std::unique_ptr<Replay> compile(std::span<const Step> steps) override {
    return make_replay(steps);
  }
  std::unique_ptr<Stream> stream(Priority priority) override {
    return make_stream(workspace(), priority);
  }
  [[nodiscard]] size_t workspace_bytes() const override { return use_->peak; }

 private:
  std::shared_ptr<Workspace> workspace() { return std::make_shared<Workspace>(gpu_, use_); }

  std::shared_ptr<Gpu> gpu_;
  DeviceInfo info_;
  std::shared_ptr<Ledger> use_ = std::make_shared<Ledger>();
};

std::vector<DeviceInfo> list() {
  if (!api().present) return {};
  const auto unusable = [](int index, const std::string& problem) {
    return DeviceInfo{.id = fmt::format("cuda:{}", index),
                      .name = "NVIDIA GPU",
                      .driver = api().version,
                      .problem = problem,
                      .kind = DeviceKind::discrete_gpu};
  };
  if (!api().problem.empty()) return {unusable(0, api().problem)};
  int count = 0;
  api().cuDeviceGetCount(&count);
  std::vector<DeviceInfo> devices;
  for (int index = 0; index < count; ++index) {
    try {
      devices.push_back(describe(index, masked("sm90")));
    } catch (const Error& error) {
      devices.push_back(unusable(index, error.what()));
    }
  }
  return devices;
}

std::shared_ptr<Backend> open(int index, const DeviceOptions& /*options*/) {
  bool general = masked("sm90");
  const auto next_tier = [&](const std::string& fault, const auto& warnings) {
    // Only Hopper has a tier to fall back on.
    const bool last =
        !fault.empty() && describe(index, std::exchange(general, true)).tier == "general";
    return last ? nullptr : std::make_shared<CudaBackend>(index, general, warnings);
  };
  // No NVIDIA GPU has run the wider check, and a false alarm would cost the user the device.
  return open_checked(next_tier, Checked::products_and_attention);
}

}  // namespace
}  // namespace cuda

Driver cuda_driver() { return {"cuda", cuda::list, cuda::open}; }

}  // namespace harken::kernels
