// Puts weights on a GPU from several threads at once. The driver allocates, and copies pageable
// memory, under one lock, so this asks it for as little of either as it can.
#pragma once

#include <array>
#include <atomic>

#include "cuda/gpu.h"

namespace harken::kernels::cuda {

class Uploader {
  struct Lane {
    std::mutex mutex;
    std::shared_ptr<void> pinned;
    std::shared_ptr<DeviceBuffer> passing;
  };

 public:
  // One thread's use of a lane.
  class Upload {
   public:
    explicit Upload(Uploader& uploader);

    // Memory for weights that stay, and for those that are only read before this ends.
    std::shared_ptr<DeviceBuffer> lasting(size_t bytes) { return uploader_.allocate(bytes); }
    std::shared_ptr<DeviceBuffer> passing(size_t bytes);
    // Writes `count` rows `pitch` apart, with zeros after each. Without data, they are all zeros.
    void send(std::span<const std::byte> rows, size_t count, CUdeviceptr to, size_t pitch);

   private:
    Uploader& uploader_;
    Lane& lane_;
    std::lock_guard<std::mutex> lock_;
    Current current_;
  };

  explicit Uploader(std::shared_ptr<Gpu> gpu) : gpu_(std::move(gpu)) {}
  void free_passing_memory();

 private:
  std::shared_ptr<DeviceBuffer> allocate(size_t bytes);

  std::shared_ptr<Gpu> gpu_;
  std::array<Lane, 8> lanes_;
  std::atomic<size_t> next_lane_ = 0;
  std::mutex mutex_;
  std::weak_ptr<DeviceBuffer> slab_;
  size_t slab_used_ = 0;
};

}  // namespace harken::kernels::cuda
