// A program as a list of dispatches, ready to be recorded whole or in pieces.
#pragma once

#include "core/ledger.h"
#include "vulkan/kernels.h"
#include "vulkan/memory.h"
#include "vulkan/pipelines.h"

namespace harken::kernels::vulkan {

// What the replays and streams of one device share.
struct Runtime {
  explicit Runtime(const Adapter& adapter);

  std::shared_ptr<Context> context;
  Allocator allocator;
  Pipelines pipelines;
  std::atomic<double> pace;  // Cost per second, as last measured. New replays start from it.
  std::shared_ptr<Ledger> workspaces = std::make_shared<Ledger>();
};

// How far a run has got.
struct Cursor {
  size_t dispatch = 0;
  int64_t group = 0;
};

class DeviceReplay : public Replay {
 public:
  DeviceReplay(std::shared_ptr<Runtime> runtime, std::vector<Stage> stages);

  // Roughly in floating-point operations.
  [[nodiscard]] double cost() const { return cost_; }
  [[nodiscard]] size_t steps() const { return steps_; }
  [[nodiscard]] bool finished(const Cursor& cursor) const {
    return cursor.dispatch == dispatches_.size();
  }

  // Records work from `cursor` on, up to about `budget`, and returns its cost. With `clock`, it
  // writes a timestamp before and after each dispatch, and appends the dispatch's step to `timed`.
  double record(Commands& commands, Cursor& cursor, double budget,
                VkQueryPool clock = VK_NULL_HANDLE, std::vector<size_t>* timed = nullptr) const;
  [[nodiscard]] size_t dispatches() const { return dispatches_.size(); }
  // All of it, recorded on first use.
  VkCommandBuffer whole();

  double pace = 0;  // Its own cost per second; 0 until that has been measured.

 private:
  struct Dispatch {
    Launch launch;
    size_t step = 0;  // The last of those that it serves.
    double cost = 0;
    size_t counters_offset = 0;
    bool waits = false;  // For the dispatches before it.
    VkPipeline pipeline = VK_NULL_HANDLE;
    VkDescriptorSet set = VK_NULL_HANDLE;
  };

  [[nodiscard]] Binding resolved(const Dispatch& dispatch, Binding binding) const;
  void allocate_workspace();
  void place_barriers();
  void bind();
  void record_groups(Commands& commands, const Dispatch& dispatch, int64_t begin,
                     int64_t end) const;

  std::shared_ptr<Runtime> runtime_;
  std::vector<Dispatch> dispatches_;
  size_t steps_ = 0;
  double cost_ = 0;
  size_t counter_bytes_ = 0;  // They start the workspace, and partial results follow.
  std::shared_ptr<DeviceBuffer> workspace_;
  Owned<VkDescriptorPool> sets_;
  std::optional<Commands> whole_;
};

}  // namespace harken::kernels::vulkan
