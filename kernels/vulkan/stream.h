// Runs replays and transfers in order on one of the device's queues.
#pragma once

#include <deque>

#include "vulkan/replay.h"

namespace harken::kernels::vulkan {

class DeviceStream : public Stream {
 public:
  DeviceStream(std::shared_ptr<Runtime> runtime, Priority priority);
  DeviceStream(const DeviceStream&) = delete;
  DeviceStream& operator=(const DeviceStream&) = delete;
  ~DeviceStream() override;

  void write(Buffer& to, size_t offset, std::span<const std::byte> bytes) override;
  void run(Replay& replay) override;
  std::vector<double> run_timed(Replay& replay) override;
  void read(const Buffer& from, size_t offset, std::span<std::byte> bytes) override;
  void finish() override;

 private:
  struct Submission {
    Commands commands;
    Owned<VkFence> fence;
  };

  // The commands of the next submission, where transfers gather until there is a reason to submit.
  Commands& open();
  Submission take_idle();
  void submit(VkCommandBuffer recorded = VK_NULL_HANDLE);
  void retire_oldest();
  // The offset of room in the staging buffer, valid until `finish`.
  size_t stage(size_t bytes);
  // Waits for each piece. Adds each step's time to `seconds`, if given.
  void run_in_pieces(DeviceReplay& replay, std::vector<double>* seconds);

  std::shared_ptr<Runtime> runtime_;
  Priority priority_;
  std::shared_ptr<DeviceBuffer> staging_;
  size_t staged_ = 0;
  std::optional<Submission> open_;
  std::deque<Submission> in_flight_;
  std::vector<Submission> idle_;
};

}  // namespace harken::kernels::vulkan
