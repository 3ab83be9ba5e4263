// An open device with its queues, and ownership of the objects made on it.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <utility>

#include "vulkan/adapter.h"

namespace harken::kernels::vulkan {

class Context {
 public:
  explicit Context(Adapter adapter);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  [[nodiscard]] const Adapter& adapter() const { return adapter_; }
  [[nodiscard]] VkDevice device() const { return device_; }
  // Each priority has a queue of its own where the device has two.
  void submit(Priority priority, std::span<const VkCommandBuffer> commands, VkFence fence);

 private:
  struct Lane {
    VkQueue queue = VK_NULL_HANDLE;
    std::mutex mutex;
  };

  Adapter adapter_;
  VkDevice device_ = VK_NULL_HANDLE;
  std::array<Lane, 2> lanes_;
  uint32_t lane_count_;
};

// Owns one object of a device, and keeps the device open.
template <typename Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned() = default;
  Owned(std::shared_ptr<Context> context, Handle handle, Destroy destroy)
      : context_(std::move(context)), handle_(handle), destroy_(destroy) {}
  template <typename Create, typename Info>
  Owned(std::shared_ptr<Context> context, Create create, Destroy destroy, const Info& info,
        const char* doing)
      : context_(std::move(context)), destroy_(destroy) {
    check(create(context_->device(), &info, nullptr, &handle_), doing);
  }
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(context_, other.context_);
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Owned() {
    if (context_) destroy_(context_->device(), handle_, nullptr);
  }

  [[nodiscard]] const Handle& get() const { return handle_; }

 private:
  std::shared_ptr<Context> context_;
  Handle handle_ = VK_NULL_HANDLE;
  Destroy destroy_ = nullptr;
};

// One command buffer in a pool of its own, so that no lock is needed to record it.
class Commands {
 public:
  explicit Commands(const std::shared_ptr<Context>& context);

  // Forgets what was recorded. What follows runs after all earlier work on its queue.
  void begin(VkCommandBufferUsageFlags usage);
  // Its results are then visible to the host.
  void end();
  void barrier_between_kernels();
  void full_barrier();
  [[nodiscard]] VkCommandBuffer get() const { return buffer_; }

 private:
  void barrier(VkPipelineStageFlags from, VkAccessFlags written, VkPipelineStageFlags to,
               VkAccessFlags accessed);

  VkDevice device_;
  Owned<VkCommandPool> pool_;
  VkCommandBuffer buffer_ = VK_NULL_HANDLE;
};

}  // namespace harken::kernels::vulkan
