#include "vulkan/pipelines.h"

#include <fmt/core.h>

#include <set>

#include "core/parallel.h"
#include "core/system.h"

namespace harken::kernels::vulkan {
namespace {

constexpr const char* compiling = "compiling kernels";
constexpr const char* cache_kind = "vulkan-pipelines";
// A cache that has grown past this, by tuning or testing, is dropped: it would slow every start.
constexpr size_t largest_cache = 32 << 20;

Owned<VkDescriptorSetLayout> make_set_layout(const std::shared_ptr<Context>& context) {
  std::vector<VkDescriptorSetLayoutBinding> bindings(context->adapter().capabilities.bindings);
  for (uint32_t i = 0; i < bindings.size(); ++i) {
    bindings[i] = {i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
  }
  const VkDescriptorSetLayoutCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .bindingCount = static_cast<uint32_t>(bindings.size()),
      .pBindings = bindings.data()};
  return {context, vk().vkCreateDescriptorSetLayout, vk().vkDestroyDescriptorSetLayout, info,
          compiling};
}

}  // namespace

Pipelines::Pipelines(std::shared_ptr<Context> context)
    : context_(std::move(context)),
      cache_key_(fmt::format("{} {:x}", context_->adapter().identity, shaders_fingerprint())),
      set_layout_(make_set_layout(context_)) {
  const VkPushConstantRange parameters{VK_SHADER_STAGE_COMPUTE_BIT, 0, parameter_words * 4};
  layout_ = {context_, vk().vkCreatePipelineLayout, vk().vkDestroyPipelineLayout,
             VkPipelineLayoutCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .setLayoutCount = 1,
                                        .pSetLayouts = &set_layout_.get(),
                                        .pushConstantRangeCount = 1,
                                        .pPushConstantRanges = &parameters},
             compiling};
  const std::string saved = read_cached(cache_kind, cache_key_).value_or("");
  saved_bytes_ = saved.size();
  cache_ = {context_, vk().vkCreatePipelineCache, vk().vkDestroyPipelineCache,
            VkPipelineCacheCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                      .initialDataSize = saved.size(),
                                      .pInitialData = saved.data()},
            compiling};
}

Pipelines::~Pipelines() {
  try {
    save();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the cache only saves time.
  }
}

void Pipelines::save() {
  size_t bytes = 0;
  check(vk().vkGetPipelineCacheData(context_->device(), cache_.get(), &bytes, nullptr), compiling);
  if (bytes <= saved_bytes_) return;
  std::string blob(bytes > largest_cache ? 0 : bytes, '\0');
  if (!blob.empty()) {
    check(vk().vkGetPipelineCacheData(context_->device(), cache_.get(), &bytes, blob.data()),
          compiling);
    blob.resize(bytes);
  }
  write_cached(cache_kind, cache_key_, blob);
}

Owned<VkPipeline> Pipelines::compile(const Kernel& kernel) const {
  std::vector<uint32_t> code = spirv(kernel.shader);
  // lavapipe spells a matrix product out as hundreds of shuffles, and takes minutes to compile a
  // tile of them unrolled.
  if (kernel.subgroup != 0 && context_->adapter().info.kind == DeviceKind::software)
    keep_loops(code);
  const Owned<VkShaderModule> module(
      context_, vk().vkCreateShaderModule, vk().vkDestroyShaderModule,
      VkShaderModuleCreateInfo{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                               .codeSize = code.size() * sizeof(uint32_t),
                               .pCode = code.data()},
      compiling);
  const auto count = static_cast<uint32_t>(kernel.constants.size());
  std::vector<VkSpecializationMapEntry> entries(count);
  for (uint32_t id = 0; id < count; ++id) entries[id] = {id, id * 4, 4};
  const VkSpecializationInfo constants{count, entries.data(), size_t{count} * 4,
                                       kernel.constants.data()};
  VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.get(),
                .pName = "main",
                .pSpecializationInfo = &constants},
      .layout = layout_.get()};
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfoEXT subgroup{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO_EXT,
      .requiredSubgroupSize = kernel.subgroup};
  if (kernel.subgroup != 0) {
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT;
    extend(info.stage, subgroup);
  }
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(
      vk().vkCreateComputePipelines(context_->device(), cache_.get(), 1, &info, nullptr, &pipeline),
      compiling);
  return {context_, pipeline, vk().vkDestroyPipeline};
}

std::vector<VkPipeline> Pipelines::get(const std::vector<Kernel>& kernels) {
  std::unique_lock lock(mutex_);
  std::set<Kernel> unknown;
  for (const Kernel& kernel : kernels) {
    if (!compiled_.contains(kernel)) unknown.insert(kernel);
  }
  lock.unlock();

  const std::vector<Kernel> missing(unknown.begin(), unknown.end());
  constexpr int64_t cost_of_compiling = 100'000'000;
  parallel_runs(std::ssize(missing), cost_of_compiling, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      Owned<VkPipeline> pipeline = compile(missing[i]);
      const std::lock_guard adding(mutex_);
      compiled_.try_emplace(missing[i], std::move(pipeline));
    }
  });

  lock.lock();
  std::vector<VkPipeline> pipelines;
  pipelines.reserve(kernels.size());
  for (const Kernel& kernel : kernels) pipelines.push_back(compiled_.at(kernel).get());
  return pipelines;
}

}  // namespace harken::kernels::vulkan
