// The CUDA back end's devices and entry points.
#include "core/backend.h"

#include <fmt/core.h>

#include <utility>

#include "core/speed.h"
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

Tier highest_tier() {
  if (masked("mma")) return Tier::plain;
  return masked("sm90") ? Tier::general : Tier::hopper;
}

const char* tier_name(const Features& features) {
  if (!features.tensor_cores) return "plain";
  return features.hopper ? "hopper" : "general";
}

// Free memory is known only within a context, and making one is slow, so it is read on opening.
DeviceInfo describe(int index, Tier tier) {
  const CUdevice device = device_at(index);
  const Features features(device, tier);
  DeviceInfo info{.id = fmt::format("cuda:{}", index),
                  .driver = api().version,
                  .tier = tier_name(features),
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
  if (features.tensor_cores && !masked("int8")) info.roundings.push_back(Rounding::int8);
  if (features.hopper) info.roundings.push_back(Rounding::fp8);
  if (features.capability < oldest_capability) {
    info.problem =
        "the CUDA kernels need a Turing GPU (GeForce 16 or 20 series) or later; use vulkan";
  }
  return info;
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(int index, Tier tier, std::vector<std::string> warnings)
      : gpu_(std::make_shared<Gpu>(device_at(index), tier)), info_(describe(index, tier)) {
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
    Uploader::Upload upload(uploader_);
    return std::make_shared<DevicePanels>(upload, matrix);
  }

  std::shared_ptr<Panels> pack_rounded(const HostMatrix& matrix, Rounding rounding) override {
    if (!can_round(matrix.columns) || std::ranges::count(info_.roundings, rounding) == 0)
      return nullptr;
    narrow(matrix.rows);
    Uploader::Upload upload(uploader_);
    const DevicePanels given(upload, matrix, true);
    auto panels = std::make_shared<RoundedPanels>(upload, matrix, rounding);
    Plan plan(workspace());
    round_weights(plan, given, *panels);
    run_now(plan, "round weights");
    return panels;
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
    run_now(plan, "fold a layer's projections");
    return folding;
  }

  [[nodiscard]] bool rounds_memory() const override { return !masked("memory8"); }

  [[nodiscard]] std::vector<Variant> variants(const Operation& operation) const override {
    std::vector<Variant> all = variants_of(gpu_->features(), operation);
    if (!gpu_->features().tensor_cores) std::ranges::stable_sort(all, {}, &Variant::precision);
    return all;
  }

  std::unique_ptr<Replay> compile(std::span<const Step> steps) override {
    uploader_.free_passing_memory();
    return make_replay(steps);
  }
  std::unique_ptr<Stream> stream(Priority priority) override {
    return make_stream(workspace(), priority);
  }
  [[nodiscard]] size_t workspace_bytes() const override { return use_->peak; }

 private:
  std::shared_ptr<Workspace> workspace() { return std::make_shared<Workspace>(gpu_, use_); }

  void run_now(const Plan& plan, const char* purpose) const {
    const Current current(*gpu_);
    for (const Launch& launch : plan.launches()) launch.queue(CU_STREAM_PER_THREAD, false);
    check(api().cuStreamSynchronize(CU_STREAM_PER_THREAD), purpose);
  }

  std::shared_ptr<Gpu> gpu_;
  DeviceInfo info_;
  Uploader uploader_{gpu_};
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
      devices.push_back(describe(index, highest_tier()));
    } catch (const Error& error) {
      devices.push_back(unusable(index, error.what()));
    }
  }
  return devices;
}

std::shared_ptr<Backend> open_soundest(int index, Tier tier) {
  return open_checked([&](const std::string& fault, const auto& warnings) {
    // Only Hopper has a tier to fall back on.
    const bool last =
        !fault.empty() && !Features(device_at(index), std::exchange(tier, Tier::general)).hopper;
    return last ? nullptr : std::make_shared<CudaBackend>(index, tier, warnings);
  });
}

// The GeForce 16 series is a Turing without tensor cores. It takes their instructions slowly, and
// no attribute tells it apart, so there the two tiers race once.
std::shared_ptr<Backend> open(int index, const DeviceOptions& /*options*/) {
  std::shared_ptr<Backend> backend = open_soundest(index, highest_tier());
  const Features features(device_at(index), highest_tier());
  if (!features.tensor_cores || features.shared_bytes > turing_shared_bytes) return backend;
  const double plain =
      gemm_rate(std::make_shared<CudaBackend>(index, Tier::plain, std::vector<std::string>{}));
  return is_clearly_faster(plain, gemm_rate(backend)) ? open_soundest(index, Tier::plain) : backend;
}

}  // namespace
}  // namespace cuda

Driver cuda_driver() { return {"cuda", cuda::list, cuda::open}; }

}  // namespace harken::kernels
