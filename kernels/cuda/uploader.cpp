#include "cuda/uploader.h"

#include <algorithm>
#include <cstring>

#include "core/layout.h"

namespace harken::kernels::cuda {
namespace {

constexpr size_t pinned_bytes = size_t{1} << 20;
// The driver itself packs smaller buffers together, and rounds the others up to 2 MiB.
constexpr size_t least_shared = size_t{1} << 20, most_shared = size_t{16} << 20;
constexpr size_t slab_bytes = 4 * most_shared, alignment = 1024;

// The first that is free, so that few callers pin little memory. When none is, they take turns.
template <class Lane, size_t count>
Lane& lock_one(std::array<Lane, count>& lanes, size_t turn) {
  for (Lane& lane : lanes) {
    if (lane.mutex.try_lock()) return lane;
  }
  lanes[turn % count].mutex.lock();
  return lanes[turn % count];
}

}  // namespace

Uploader::Upload::Upload(Uploader& uploader)
    : uploader_(uploader),
      lane_(lock_one(uploader.lanes_, uploader.next_lane_++)),
      lock_(lane_.mutex, std::adopt_lock),
      current_(*uploader.gpu_) {}

std::shared_ptr<DeviceBuffer> Uploader::Upload::passing(size_t bytes) {
  if (!lane_.passing || lane_.passing->bytes() < bytes) {
    lane_.passing.reset();
    lane_.passing = std::make_shared<DeviceBuffer>(uploader_.gpu_, std::bit_ceil(bytes));
  }
  return lane_.passing;
}

void Uploader::Upload::send(std::span<const std::byte> rows, size_t count, CUdeviceptr to,
                            size_t pitch) {
  if (!lane_.pinned) {
    void* memory = nullptr;
    check(api().cuMemHostAlloc(&memory, pinned_bytes, 0), "pin host memory");
    lane_.pinned = owned(uploader_.gpu_, memory, api().cuMemFreeHost);
  }
  auto* staged = static_cast<std::byte*>(lane_.pinned.get());
  for (size_t first = 0; first < count * pitch; first += pinned_bytes) {
    const size_t end = std::min(first + pinned_bytes, count * pitch), width = rows.size() / count;
    for (size_t at = first; at < end;) {
      const size_t column = at % pitch;
      const size_t length = std::min(end - at, (column < width ? width : pitch) - column);
      if (column < width) {
        std::memcpy(staged + (at - first), &rows[(at / pitch * width) + column], length);
      } else {
        std::memset(staged + (at - first), 0, length);
      }
      at += length;
    }
    check(api().cuMemcpyHtoDAsync(to + first, staged, end - first, CU_STREAM_PER_THREAD),
          "upload weights");
    check(api().cuStreamSynchronize(CU_STREAM_PER_THREAD), "upload weights");
  }
}

std::shared_ptr<DeviceBuffer> Uploader::allocate(size_t bytes) {
  if (bytes < least_shared || bytes > most_shared)
    return std::make_shared<DeviceBuffer>(gpu_, bytes);
  const std::lock_guard lock(mutex_);
  std::shared_ptr<DeviceBuffer> slab = slab_.lock();
  if (!slab || slab_used_ + bytes > slab_bytes) {
    slab_ = slab = std::make_shared<DeviceBuffer>(gpu_, slab_bytes);
    slab_used_ = 0;
  }
  const size_t offset = slab_used_;
  slab_used_ += round_up(bytes, alignment);
  return std::make_shared<DeviceBuffer>(std::move(slab), offset, bytes);
}

void Uploader::free_passing_memory() {
  for (Lane& lane : lanes_) {
    if (const std::unique_lock lock(lane.mutex, std::try_to_lock); lock) lane.passing.reset();
  }
}

}  // namespace harken::kernels::cuda
