// Compiled kernels. The driver's cache of them is kept on disk.
#pragma once

#include <map>

#include "vulkan/context.h"
#include "vulkan/launch.h"

namespace harken::kernels::vulkan {

class Pipelines {
 public:
  explicit Pipelines(std::shared_ptr<Context> context);
  Pipelines(const Pipelines&) = delete;
  Pipelines& operator=(const Pipelines&) = delete;
  ~Pipelines();

  // One pipeline for each kernel. Those that are new are compiled side by side.
  std::vector<VkPipeline> get(const std::vector<Kernel>& kernels);

  // Every kernel has the same layout: capabilities.bindings storage buffers and 128 bytes.
  [[nodiscard]] VkDescriptorSetLayout set_layout() const { return set_layout_.get(); }
  [[nodiscard]] VkPipelineLayout layout() const { return layout_.get(); }

 private:
  [[nodiscard]] Owned<VkPipeline> compile(const Kernel& kernel) const;
  void save();

  std::shared_ptr<Context> context_;
  std::string cache_key_;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipelineCache> cache_;
  size_t saved_bytes_ = 0;
  std::mutex mutex_;
  std::map<Kernel, Owned<VkPipeline>> compiled_;
};

}  // namespace harken::kernels::vulkan
