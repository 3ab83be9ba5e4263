#include "vulkan/context.h"

#include <algorithm>

#include "vulkan/matrix_units.h"

namespace harken::kernels::vulkan {
namespace {

constexpr VkPipelineStageFlags all_stages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags all_writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags all_reads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

}  // namespace

Context::Context(Adapter adapter)
    : adapter_(std::move(adapter)), lane_count_(std::min(adapter_.queues, 2U)) {
  constexpr std::array priorities{0.0F, 1.0F};
  const VkDeviceQueueCreateInfo queues{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                       .queueFamilyIndex = adapter_.family,
                                       .queueCount = lane_count_,
                                       .pQueuePriorities = priorities.data()};
  std::vector<const char*> extensions;
  if (adapter_.portability_subset) extensions.push_back("VK_KHR_portability_subset");
  device_ = create_device(adapter_,
                          {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                           .queueCreateInfoCount = 1,
                           .pQueueCreateInfos = &queues},
                          extensions);
  for (uint32_t i = 0; i < lane_count_; ++i) {
    vk().vkGetDeviceQueue(device_, adapter_.family, i, &lanes_[i].queue);
  }
}

Context::~Context() { vk().vkDestroyDevice(device_, nullptr); }

void Context::submit(Priority priority, std::span<const VkCommandBuffer> commands, VkFence fence) {
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .commandBufferCount = static_cast<uint32_t>(commands.size()),
                          .pCommandBuffers = commands.data()};
  Lane& lane = lanes_[priority == Priority::urgent ? lane_count_ - 1 : 0];
  const std::lock_guard lock(lane.mutex);
  check(vk().vkQueueSubmit(lane.queue, 1, &info, fence), "submitting work");
}

Commands::Commands(const std::shared_ptr<Context>& context)
    : device_(context->device()),
      pool_(context, vk().vkCreateCommandPool, vk().vkDestroyCommandPool,
            VkCommandPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = context->adapter().family},
            "recording work") {
  const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = pool_.get(),
                                         .commandBufferCount = 1};
  check(vk().vkAllocateCommandBuffers(device_, &info, &buffer_), "recording work");
}

void Commands::begin(VkCommandBufferUsageFlags usage) {
  check(vk().vkResetCommandPool(device_, pool_.get(), 0), "recording work");
  const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = usage};
  check(vk().vkBeginCommandBuffer(buffer_, &info), "recording work");
  full_barrier();
}

void Commands::end() {
  barrier(all_stages, all_writes, VK_PIPELINE_STAGE_HOST_BIT,
          VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
  check(vk().vkEndCommandBuffer(buffer_), "recording work");
}

void Commands::barrier_between_kernels() {
  barrier(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT,
          VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
          VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT);
}

void Commands::full_barrier() {
  barrier(all_stages, all_writes, all_stages, all_reads | all_writes);
}

void Commands::barrier(VkPipelineStageFlags from, VkAccessFlags written, VkPipelineStageFlags to,
                       VkAccessFlags accessed) {
  const VkMemoryBarrier memory{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = written,
                               .dstAccessMask = accessed};
  vk().vkCmdPipelineBarrier(buffer_, from, to, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

}  // namespace harken::kernels::vulkan
