#include "vulkan/memory.h"

#include <algorithm>
#include <map>

#include "core/rounding.h"

namespace harken::kernels::vulkan {
namespace {

constexpr size_t block_bytes = 32 << 20;
constexpr size_t largest_shared = block_bytes / 4;

}  // namespace

// One allocation and the gaps in it.
class Block {
 public:
  Block(const std::shared_ptr<Context>& context, uint32_t type, size_t bytes)
      : memory_(context, vk().vkAllocateMemory, vk().vkFreeMemory,
                VkMemoryAllocateInfo{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                     .allocationSize = bytes,
                                     .memoryTypeIndex = type},
                "allocating a buffer"),
        type_(type),
        flags_(context->adapter().memory.memoryTypes[type].propertyFlags),
        gaps_{{0, bytes}} {
    if (has(VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)) {
      check(vk().vkMapMemory(context->device(), memory_.get(), 0, VK_WHOLE_SIZE, 0, &mapped_),
            "mapping a buffer");
    }
  }

  [[nodiscard]] VkDeviceMemory memory() const { return memory_.get(); }
  [[nodiscard]] uint32_t type() const { return type_; }
  [[nodiscard]] bool has(VkMemoryPropertyFlags flag) const { return (flags_ & flag) != 0; }
  [[nodiscard]] std::byte* mapped() const { return static_cast<std::byte*>(mapped_); }

  std::optional<size_t> take(size_t size, size_t alignment) {
    const std::lock_guard lock(mutex_);
    for (const auto& gap : gaps_) {
      const auto [begin, end] = gap;
      const size_t offset = round_up(begin, alignment);
      if (offset + size > end) continue;
      gaps_.erase(begin);
      if (begin < offset) gaps_[begin] = offset;
      if (offset + size < end) gaps_[offset + size] = end;
      return offset;
    }
    return std::nullopt;
  }

  void give_back(size_t offset, size_t size) {
    const std::lock_guard lock(mutex_);
    const auto gap = gaps_.emplace(offset, offset + size).first;
    if (const auto after = gaps_.find(gap->second); after != gaps_.end()) {
      gap->second = after->second;
      gaps_.erase(after);
    }
    if (gap != gaps_.begin() && std::prev(gap)->second == offset) {
      std::prev(gap)->second = gap->second;
      gaps_.erase(gap);
    }
  }

 private:
  Owned<VkDeviceMemory> memory_;
  uint32_t type_;
  VkMemoryPropertyFlags flags_;
  void* mapped_ = nullptr;
  std::mutex mutex_;
  std::map<size_t, size_t> gaps_;  // From where each begins to where it ends.
};

DeviceBuffer::DeviceBuffer(size_t bytes, Owned<VkBuffer> buffer, std::shared_ptr<Block> block,
                           size_t offset, size_t size)
    : Buffer(bytes),
      block_(std::move(block)),
      buffer_(std::move(buffer)),
      offset_(offset),
      size_(size) {}

DeviceBuffer::~DeviceBuffer() {
  buffer_ = {};
  block_->give_back(offset_, size_);
}

std::byte* DeviceBuffer::mapped() const {
  return block_->mapped() == nullptr ? nullptr : block_->mapped() + offset_;
}

bool DeviceBuffer::cached() const { return block_->has(VK_MEMORY_PROPERTY_HOST_CACHED_BIT); }

// The types to try, best first. A discrete GPU never spills into the system's memory, where it
// would crawl without a word.
std::vector<uint32_t> Allocator::memory_types(uint32_t allowed, Use use) const {
  constexpr VkFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  constexpr VkFlags visible =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  constexpr VkFlags cached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  const Adapter& adapter = context_->adapter();
  std::vector<VkFlags> wishes{local};
  if (use == Use::staging) {
    wishes = {visible | cached, visible};
  } else if (adapter.unified_memory) {
    wishes = {local | visible | cached, local | visible, local, visible};
  }
  std::vector<uint32_t> types;
  for (const VkFlags wish : wishes) {
    // Vulkan lists a type before those that add properties to it.
    for (uint32_t type = 0; type < adapter.memory.memoryTypeCount; ++type) {
      const VkFlags flags = adapter.memory.memoryTypes[type].propertyFlags;
      if (((allowed >> type) & 1U) == 0 || (flags & wish) != wish) continue;
      types.push_back(type);
      break;
    }
  }
  return types;
}

std::pair<std::shared_ptr<Block>, size_t> Allocator::place(uint32_t type,
                                                           const VkMemoryRequirements& needs) {
  if (needs.size > largest_shared) {
    const auto block = std::make_shared<Block>(context_, type, needs.size);
    return {block, *block->take(needs.size, needs.alignment)};
  }
  const std::lock_guard lock(mutex_);
  std::erase_if(shared_blocks_, [](const auto& block) { return block.expired(); });
  for (const auto& shared : shared_blocks_) {
    const auto block = shared.lock();
    if (!block || block->type() != type) continue;
    if (const auto offset = block->take(needs.size, needs.alignment)) return {block, *offset};
  }
  const auto block = std::make_shared<Block>(context_, type, block_bytes);
  shared_blocks_.push_back(block);
  return {block, *block->take(needs.size, needs.alignment)};
}

std::shared_ptr<DeviceBuffer> Allocator::allocate(size_t bytes, Use use) {
  const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .size = bytes,
                                .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                         VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                         VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  Owned<VkBuffer> handle(context_, vk().vkCreateBuffer, vk().vkDestroyBuffer, info,
                         "allocating a buffer");
  VkMemoryRequirements needs;
  vk().vkGetBufferMemoryRequirements(context_->device(), handle.get(), &needs);
  needs.alignment = std::max<VkDeviceSize>(needs.alignment, 256);  // Whole cache lines.

  std::pair<std::shared_ptr<Block>, size_t> spot;
  for (const uint32_t type : memory_types(needs.memoryTypeBits, use)) {
    try {
      spot = place(type, needs);
      break;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::out_of_memory) throw;
    }
  }
  const auto& [block, offset] = spot;
  if (!block) check(VK_ERROR_OUT_OF_DEVICE_MEMORY, "allocating a buffer");
  auto buffer = std::make_shared<DeviceBuffer>(bytes, std::move(handle), block, offset, needs.size);
  check(vk().vkBindBufferMemory(context_->device(), buffer->handle(), block->memory(), offset),
        "allocating a buffer");
  return buffer;
}

}  // namespace harken::kernels::vulkan
