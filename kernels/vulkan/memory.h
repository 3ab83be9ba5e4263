// Buffers. Small ones share blocks of memory, because allocations are slow and as few as 4,096.
#pragma once

#include "harken/kernels/tensor.h"
#include "vulkan/context.h"

namespace harken::kernels::vulkan {

class Block;

class DeviceBuffer : public Buffer {
 public:
  DeviceBuffer(size_t bytes, Owned<VkBuffer> buffer, std::shared_ptr<Block> block, size_t offset,
               size_t size);
  ~DeviceBuffer() override;

  [[nodiscard]] VkBuffer handle() const { return buffer_.get(); }
  // Its bytes where the host can reach them; else null.
  [[nodiscard]] std::byte* mapped() const;
  // Whether the host also reads them at full speed.
  [[nodiscard]] bool cached() const;

 private:
  std::shared_ptr<Block> block_;
  Owned<VkBuffer> buffer_;
  size_t offset_;
  size_t size_;
};

enum class Use { kernels, staging };

class Allocator {
 public:
  explicit Allocator(std::shared_ptr<Context> context) : context_(std::move(context)) {}
  std::shared_ptr<DeviceBuffer> allocate(size_t bytes, Use use);

 private:
  [[nodiscard]] std::vector<uint32_t> memory_types(uint32_t allowed, Use use) const;
  std::pair<std::shared_ptr<Block>, size_t> place(uint32_t type, const VkMemoryRequirements& needs);

  std::shared_ptr<Context> context_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<Block>> shared_blocks_;
};

}  // namespace harken::kernels::vulkan
