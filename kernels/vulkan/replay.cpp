#include "vulkan/replay.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/layout.h"

namespace harken::kernels::vulkan {
namespace {

// A cautious guess at a GPU's speed, which its first long program corrects.
constexpr double first_pace = 2e11;

size_t workspace_of(const Launch& launch, Binding::Kind kind) {
  const auto found = std::ranges::find(launch.bindings(), kind, &Binding::kind);
  return found == launch.bindings().end() ? 0 : padded_bytes(found->end);
}

bool conflict(const Binding& a, const Binding& b) {
  return a.buffer == b.buffer && (a.written || b.written) && a.begin < b.end && b.begin < a.end;
}

}  // namespace

Runtime::Runtime(const Adapter& adapter)
    : context(std::make_shared<Context>(adapter)),
      allocator(context),
      pipelines(context),
      pace(first_pace) {}

DeviceReplay::DeviceReplay(std::shared_ptr<Runtime> runtime, std::vector<Stage> stages)
    : runtime_(std::move(runtime)) {
  for (Stage& stage : stages) {
    steps_ += stage.steps;
    cost_ += stage.cost;
    const size_t counters = workspace_of(stage.launches.front(), Binding::Kind::counters);
    for (Launch& launch : stage.launches) {
      launch.check_complete(runtime_->context->adapter().capabilities.bindings);
      dispatches_.push_back({.launch = std::move(launch),
                             .step = steps_ - 1,
                             .cost = stage.cost / static_cast<double>(stage.launches.size()),
                             .counters_offset = counter_bytes_});
    }
    counter_bytes_ += counters;
  }
  allocate_workspace();
  place_barriers();
  bind();
}

void DeviceReplay::allocate_workspace() {
  size_t partial_bytes = 0;
  for (const Dispatch& dispatch : dispatches_) {
    partial_bytes = std::max(partial_bytes, workspace_of(dispatch.launch, Binding::Kind::partials));
  }
  if (partial_bytes > runtime_->context->adapter().info.max_buffer_bytes) {
    throw Error(ErrorCode::too_large, "compile: too many rows for this device; use fewer at once");
  }
  workspace_ = counted(
      runtime_->allocator.allocate(padded_bytes(counter_bytes_ + partial_bytes), Use::kernels),
      nullptr, runtime_->workspaces);
}

Binding DeviceReplay::resolved(const Dispatch& dispatch, Binding binding) const {
  if (binding.kind == Binding::Kind::tensor) return binding;
  binding.buffer = workspace_.get();
  if (binding.kind == Binding::Kind::counters) binding.begin = dispatch.counters_offset;
  if (binding.kind == Binding::Kind::partials) binding.begin = counter_bytes_;
  binding.end += binding.begin;
  return binding;
}

void DeviceReplay::place_barriers() {
  // Waiting now and then regardless keeps the search short.
  constexpr size_t most_in_use = 256;
  std::vector<Binding> in_use;
  for (Dispatch& dispatch : dispatches_) {
    std::vector<Binding> touched;
    for (const Binding& binding : dispatch.launch.bindings()) {
      if (binding.kind != Binding::Kind::absent) touched.push_back(resolved(dispatch, binding));
    }
    dispatch.waits = in_use.size() > most_in_use ||
                     std::ranges::find_first_of(touched, in_use, conflict) != touched.end();
    if (dispatch.waits) in_use.clear();
    in_use.insert(in_use.end(), touched.begin(), touched.end());
  }
}

void DeviceReplay::bind() {
  const std::shared_ptr<Context>& context = runtime_->context;
  const uint32_t bindings = context->adapter().capabilities.bindings;
  const auto count = static_cast<uint32_t>(dispatches_.size());
  const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, count * bindings};
  sets_ = {context, vk().vkCreateDescriptorPool, vk().vkDestroyDescriptorPool,
           VkDescriptorPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                      .maxSets = count,
                                      .poolSizeCount = 1,
                                      .pPoolSizes = &size},
           "binding tensors"};
  std::vector<Kernel> kernels;
  kernels.reserve(count);
  for (const Dispatch& dispatch : dispatches_) kernels.push_back(dispatch.launch.kernel());
  const std::vector<VkPipeline> pipelines = runtime_->pipelines.get(kernels);

  VkDescriptorSetLayout layout = runtime_->pipelines.set_layout();
  const VkDescriptorSetAllocateInfo one_set{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                            .descriptorPool = sets_.get(),
                                            .descriptorSetCount = 1,
                                            .pSetLayouts = &layout};
  for (uint32_t i = 0; i < count; ++i) {
    Dispatch& dispatch = dispatches_[i];
    dispatch.pipeline = pipelines[i];
    check(vk().vkAllocateDescriptorSets(context->device(), &one_set, &dispatch.set),
          "binding tensors");
    // Kernels index a tensor from its buffer's start. What is absent points at the workspace.
    std::vector<VkDescriptorBufferInfo> buffers;
    for (const Binding& planned : dispatch.launch.bindings()) {
      const Binding binding = resolved(dispatch, planned);
      const size_t begin = binding.kind == Binding::Kind::tensor ? 0 : binding.begin;
      buffers.push_back({static_cast<const DeviceBuffer*>(binding.buffer)->handle(), begin,
                         padded_bytes(binding.end - begin)});
    }
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = dispatch.set,
                                     .descriptorCount = static_cast<uint32_t>(buffers.size()),
                                     .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                     .pBufferInfo = buffers.data()};
    vk().vkUpdateDescriptorSets(context->device(), 1, &write, 0, nullptr);
  }
}

void DeviceReplay::record_groups(Commands& commands, const Dispatch& dispatch, int64_t begin,
                                 int64_t end) const {
  VkPipelineLayout layout = runtime_->pipelines.layout();
  vk().vkCmdBindPipeline(commands.get(), VK_PIPELINE_BIND_POINT_COMPUTE, dispatch.pipeline);
  vk().vkCmdBindDescriptorSets(commands.get(), VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1,
                               &dispatch.set, 0, nullptr);
  std::vector<uint32_t> words = dispatch.launch.parameters();
  const int64_t most = runtime_->context->adapter().capabilities.groups;
  for (int64_t first = begin; first < end; first += most) {
    words[0] = static_cast<uint32_t>(first);
    vk().vkCmdPushConstants(commands.get(), layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                            words.size() * sizeof(uint32_t), words.data());
    vk().vkCmdDispatch(commands.get(), std::min(most, end - first), 1, 1);
  }
}

double DeviceReplay::record(Commands& commands, Cursor& cursor, double budget, VkQueryPool clock,
                            std::vector<size_t>* timed) const {
  if (cursor.dispatch == 0 && cursor.group == 0 && counter_bytes_ > 0) {
    vk().vkCmdFillBuffer(commands.get(), workspace_->handle(), 0, counter_bytes_, 0);
    commands.full_barrier();
  }
  const auto stamp = [&] {
    vk().vkCmdWriteTimestamp(commands.get(), VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, clock,
                             timed->size());
  };
  if (clock != VK_NULL_HANDLE) stamp();
  double spent = 0;
  while (!finished(cursor)) {
    const Dispatch& dispatch = dispatches_[cursor.dispatch];
    const auto left = static_cast<double>(dispatch.launch.groups() - cursor.group);
    const double each = dispatch.cost / static_cast<double>(dispatch.launch.groups());
    // A dispatch is cut only if it is too long for a piece of its own.
    if (spent > 0 && spent + (left * each) > budget) break;
    const double taken = left * each > budget ? std::ceil(budget / each) : left;
    if (dispatch.waits || clock != VK_NULL_HANDLE) commands.barrier_between_kernels();
    const int64_t end = cursor.group + static_cast<int64_t>(taken);
    record_groups(commands, dispatch, cursor.group, end);
    if (clock != VK_NULL_HANDLE) {
      timed->push_back(dispatch.step);
      stamp();
    }
    spent += taken * each;
    if (end < dispatch.launch.groups()) {
      cursor.group = end;
      break;
    }
    cursor = {.dispatch = cursor.dispatch + 1};
  }
  return spent;
}

VkCommandBuffer DeviceReplay::whole() {
  if (!whole_) {
    Commands commands(runtime_->context);
    commands.begin(VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
    Cursor start;
    record(commands, start, std::numeric_limits<double>::infinity());
    commands.end();
    whole_ = std::move(commands);
  }
  return whole_->get();
}

}  // namespace harken::kernels::vulkan
