#include "vulkan/stream.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <thread>

namespace harken::kernels::vulkan {
namespace {

using Clock = std::chrono::steady_clock;

// The longest that a submission should run: far below any watchdog, and a few frames of a desktop.
constexpr double piece_seconds = 0.04;
constexpr double polling_seconds = 0.004;
constexpr size_t staging_bytes = 16 << 20;
constexpr size_t most_in_flight = 16;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// The pieces are of equal cost, so that the last is no mere remainder.
double next_piece(double left, double most) {
  return left <= most ? most : left / std::ceil(left / most);
}

Owned<VkQueryPool> make_clock(const std::shared_ptr<Context>& context, uint32_t stamps) {
  if (context->adapter().timestamp_bits == 0) {
    throw Error(ErrorCode::device_failure, "this GPU's driver cannot time kernels");
  }
  return {context, vk().vkCreateQueryPool, vk().vkDestroyQueryPool,
          VkQueryPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                .queryCount = stamps},
          "timing kernels"};
}

// Adds the time between each stamp and the next to the step listed for it.
void add_times(const Context& context, VkQueryPool clock, const std::vector<size_t>& timed,
               std::vector<double>& seconds) {
  std::vector<uint64_t> stamps(timed.size() + 1);
  check(vk().vkGetQueryPoolResults(
            context.device(), clock, 0, stamps.size(), stamps.size() * sizeof(uint64_t),
            stamps.data(), sizeof(uint64_t), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "timing kernels");
  const uint64_t valid = ~uint64_t{0} >> (64 - context.adapter().timestamp_bits);
  for (size_t i = 0; i < timed.size(); ++i) {
    const uint64_t ticks = (stamps[i + 1] - stamps[i]) & valid;
    seconds[timed[i]] += static_cast<double>(ticks) * context.adapter().tick_seconds;
  }
}

}  // namespace

DeviceStream::DeviceStream(std::shared_ptr<Runtime> runtime, Priority priority)
    : runtime_(std::move(runtime)), priority_(priority) {}

DeviceStream::~DeviceStream() {
  try {
    DeviceStream::finish();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a lost device has no work to wait for.
  }
}

DeviceStream::Submission DeviceStream::take_idle() {
  if (in_flight_.size() >= most_in_flight) retire_oldest();
  if (idle_.empty()) {
    return {Commands(runtime_->context),
            {runtime_->context, vk().vkCreateFence, vk().vkDestroyFence,
             VkFenceCreateInfo{.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, "submitting work"}};
  }
  Submission submission = std::move(idle_.back());
  idle_.pop_back();
  return submission;
}

Commands& DeviceStream::open() {
  if (open_) {
    open_->commands.full_barrier();
  } else {
    Submission submission = take_idle();
    submission.commands.begin(VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
    open_ = std::move(submission);
  }
  return open_->commands;
}

void DeviceStream::submit(VkCommandBuffer recorded) {
  const bool opened = open_.has_value();
  Submission submission = opened ? *std::exchange(open_, std::nullopt) : take_idle();
  std::vector<VkCommandBuffer> buffers;
  if (opened) {
    submission.commands.end();
    buffers.push_back(submission.commands.get());
  }
  if (recorded != VK_NULL_HANDLE) buffers.push_back(recorded);
  runtime_->context->submit(priority_, buffers, submission.fence.get());
  in_flight_.push_back(std::move(submission));
}

void DeviceStream::retire_oldest() {
  Submission submission = std::move(in_flight_.front());
  in_flight_.pop_front();
  VkDevice device = runtime_->context->device();
  const VkFence& fence = submission.fence.get();
  // Waking from the driver's sleep costs some 50 microseconds on an H100, which a short step feels.
  // An integrated GPU would rather have the power.
  if (runtime_->context->adapter().info.kind == DeviceKind::discrete_gpu) {
    const auto start = Clock::now();
    while (vk().vkGetFenceStatus(device, fence) == VK_NOT_READY &&
           seconds_since(start) < polling_seconds) {
      std::this_thread::yield();
    }
  }
  check(vk().vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX), "running kernels");
  check(vk().vkResetFences(device, 1, &fence), "running kernels");
  idle_.push_back(std::move(submission));
}

void DeviceStream::finish() {
  if (open_) submit();
  while (!in_flight_.empty()) retire_oldest();
  staged_ = 0;
}

size_t DeviceStream::stage(size_t bytes) {
  if (!staging_ || staged_ + bytes > staging_->bytes()) {
    if (staging_) finish();
    // Most streams move a few kilobytes at a time, and never need more.
    constexpr size_t small = staging_bytes / 64;
    if (!staging_ || bytes > staging_->bytes()) {
      staging_ = runtime_->allocator.allocate(bytes > small ? staging_bytes : small, Use::staging);
    }
  }
  return std::exchange(staged_, staged_ + ((bytes + 255) / 256 * 256));
}

void DeviceStream::write(Buffer& to, size_t offset, std::span<const std::byte> bytes) {
  const auto& buffer = static_cast<DeviceBuffer&>(to);
  if (runtime_->context->adapter().unified_memory && buffer.mapped() != nullptr && !open_ &&
      in_flight_.empty()) {
    std::memcpy(buffer.mapped() + offset, bytes.data(), bytes.size());
    return;
  }
  for (size_t done = 0; done < bytes.size(); done += staging_bytes) {
    const size_t size = std::min(staging_bytes, bytes.size() - done);
    const VkBufferCopy region{.srcOffset = stage(size), .dstOffset = offset + done, .size = size};
    std::memcpy(staging_->mapped() + region.srcOffset, &bytes[done], size);
    vk().vkCmdCopyBuffer(open().get(), staging_->handle(), buffer.handle(), 1, &region);
  }
}

void DeviceStream::read(const Buffer& from, size_t offset, std::span<std::byte> bytes) {
  const auto& buffer = static_cast<const DeviceBuffer&>(from);
  // Uncached memory is slow to read, but for a few words that beats a copy.
  if (runtime_->context->adapter().unified_memory && buffer.mapped() != nullptr &&
      (buffer.cached() || bytes.size() <= 4096)) {
    finish();
    std::memcpy(bytes.data(), buffer.mapped() + offset, bytes.size());
    return;
  }
  for (size_t done = 0; done < bytes.size(); done += staging_bytes) {
    const size_t size = std::min(staging_bytes, bytes.size() - done);
    const VkBufferCopy region{.srcOffset = offset + done, .dstOffset = stage(size), .size = size};
    vk().vkCmdCopyBuffer(open().get(), buffer.handle(), staging_->handle(), 1, &region);
    finish();
    std::memcpy(&bytes[done], staging_->mapped() + region.dstOffset, size);
  }
}

void DeviceStream::run(Replay& replay) {
  auto& program = static_cast<DeviceReplay&>(replay);
  const double pace = program.pace > 0 ? program.pace : runtime_->pace.load();
  if (program.cost() <= pace * piece_seconds) {
    submit(program.whole());
  } else {
    run_in_pieces(program, nullptr);
  }
}

std::vector<double> DeviceStream::run_timed(Replay& replay) {
  auto& program = static_cast<DeviceReplay&>(replay);
  std::vector<double> seconds(program.steps());
  run_in_pieces(program, &seconds);
  return seconds;
}

void DeviceStream::run_in_pieces(DeviceReplay& replay, std::vector<double>* seconds) {
  finish();
  const auto stamps = static_cast<uint32_t>(replay.dispatches() + 1);
  const Owned<VkQueryPool> clock =
      seconds != nullptr ? make_clock(runtime_->context, stamps) : Owned<VkQueryPool>();
  double pace = replay.pace > 0 ? replay.pace : runtime_->pace.load();
  double total_cost = 0, total_seconds = 0;
  for (Cursor cursor; !replay.finished(cursor);) {
    Commands& commands = open();
    if (seconds != nullptr) vk().vkCmdResetQueryPool(commands.get(), clock.get(), 0, stamps);
    std::vector<size_t> timed;
    const double budget = next_piece(replay.cost() - total_cost, pace * piece_seconds);
    const double cost = replay.record(commands, cursor, budget, clock.get(), &timed);
    // Once a program has been timed, the caller may work while its last piece runs.
    if (replay.finished(cursor) && replay.pace > 0 && seconds == nullptr && total_cost > 0) {
      submit();
      break;
    }
    const auto start = Clock::now();
    finish();
    const double elapsed = seconds_since(start);
    if (seconds != nullptr) add_times(*runtime_->context, clock.get(), timed, *seconds);
    total_cost += cost;
    total_seconds += elapsed;
    // A short piece says little: most of its time is the round trip. A slow one may have waited
    // for another stream. So the pace moves by bounded steps.
    const double measured = cost / elapsed;
    if (measured > pace || elapsed > piece_seconds) pace = std::clamp(measured, pace / 4, pace * 8);
  }
  replay.pace = std::max(pace, total_cost / total_seconds);
  runtime_->pace = pace;
}

}  // namespace harken::kernels::vulkan
