// Ordering, lifetimes and threads, on the device under test.
#include <gtest/gtest.h>

#include <future>
#include <numeric>

#include "tests/table.h"

namespace harken::kernels::testing {
namespace {

using Floats = std::vector<float>;

Tensor upload(const Device& device, const Floats& values) {
  return device.upload(f32, {std::ssize(values)}, std::as_bytes(std::span(values)));
}

template <typename Value = float>
std::vector<Value> read(Queue& queue, const Tensor& tensor) {
  std::vector<Value> values(tensor.elements());
  queue.read(tensor, std::as_writable_bytes(std::span(values)));
  return values;
}

// total += step, through scratch memory.
Executable accumulator(const Device& device, const Tensor& total, const Tensor& step,
                       Arena* arena = nullptr) {
  Program program;
  const Tensor staged = program.scratch(f32, total.sizes());
  program.copy(step, staged);
  program.add_repeat(total, staged);
  return device.compile(program, {.arena = arena});
}

TEST(queue, transfers_parts_of_f16_tensors_at_odd_offsets) {
  const Device device = tested_device();
  std::vector<uint16_t> halves(11);
  std::iota(halves.begin(), halves.end(), 100);
  const Tensor tensor = device.upload(f16, {11}, std::as_bytes(std::span(halves)));
  Queue queue = device.queue();
  const std::array<uint16_t, 3> patch{1, 2, 3};
  queue.write(tensor.slice(0, 1, 5), std::as_bytes(std::span(patch)));
  queue.write(tensor.slice(0, 6, 3), std::as_bytes(std::span(patch)));
  EXPECT_EQ(read<uint16_t>(queue, tensor),
            (std::vector<uint16_t>{100, 1, 2, 3, 104, 105, 1, 2, 3, 109, 110}));
  EXPECT_EQ(read<uint16_t>(queue, tensor.slice(0, 3, 3)), (std::vector<uint16_t>{3, 104, 105}));
}

TEST(queue, transfers_more_than_a_staging_buffer) {
  const Device device = tested_device();
  std::vector<int32_t> values(10'000'003);
  std::iota(values.begin(), values.end(), 0);
  const Tensor tensor =
      device.upload(DType::i32, {std::ssize(values)}, std::as_bytes(std::span(values)));
  Queue queue = device.queue();
  EXPECT_TRUE(read<int32_t>(queue, tensor) == values);
}

TEST(queue, keeps_writes_and_unfinished_replays_in_order) {
  const Device device = tested_device();
  const Tensor total = upload(device, Floats(5000));
  const Tensor step = device.allocate(f32, {1});
  const Executable add = accumulator(device, total, step);
  Queue queue = device.queue();
  for (int i = 1; i <= 100; ++i) {
    const auto value = static_cast<float>(i);
    queue.write(step, std::as_bytes(std::span(&value, 1)));
    queue.run(add);
    if (i % 10 == 0) queue.run(add);
  }
  EXPECT_EQ(read(queue, total), Floats(5000, 5050 + 550));
}

TEST(queue, holds_what_its_caller_has_dropped) {
  const Device device = tested_device();
  const Tensor total = upload(device, Floats(5000));
  Queue queue = device.queue();
  Arena arena;
  for (int i = 0; i < 5; ++i) queue.run(accumulator(device, total, upload(device, {2}), &arena));
  EXPECT_EQ(read(queue, total), Floats(5000, 10));
}

TEST(queue, sees_the_results_of_another_that_has_finished) {
  const Device device = tested_device();
  const Tensor total = upload(device, Floats(5000));
  const Executable add = accumulator(device, total, upload(device, {1}));
  std::array queues{device.queue(), device.queue(Priority::urgent)};
  for (int i = 0; i < 6; ++i) {
    queues[i % 2].run(add);
    queues[i % 2].finish();
  }
  EXPECT_EQ(read(queues[0], total), Floats(5000, 6));
}

TEST(queue, runs_beside_another_on_a_second_thread) {
  const Device device = tested_device();
  // Sums of small whole numbers are exact at every precision of a float.
  const auto work = [&](Priority priority, int64_t rows, float weight) {
    constexpr int64_t width = 256;
    const Floats weights(width * width, weight);
    const PackedMatrix matrix =
        device.pack({.rows = width, .columns = width, .data = std::as_bytes(std::span(weights))},
                    WeightFormat::f16);
    const Tensor total = upload(device, Floats(rows * width)).reshaped({rows, width});
    Program program;
    program.linear(upload(device, Floats(rows * width, 1)).reshaped({rows, width}), matrix,
                   {.add = total, .out = total});
    const Executable executable = device.compile(program);
    Queue queue = device.queue(priority);
    for (int i = 1; i <= 20; ++i) {
      queue.run(executable);
      if (i % 4 != 0) continue;
      EXPECT_TRUE(read(queue, total) == Floats(rows * width, weight * width * i))
          << rows << " rows, run " << i;
    }
  };
  auto other = std::async(std::launch::async, work, Priority::urgent, 2, 1.0F);
  work(Priority::normal, 70, 2.0F);
  other.get();
}

TEST(queue, times_each_step_and_runs_it_once) {
  const Device device = tested_device();
  const Tensor total = upload(device, Floats(5000));
  Queue queue = device.queue();
  const std::vector<KernelTime> times =
      queue.run_timed(accumulator(device, total, upload(device, {3})));
  ASSERT_EQ(times.size(), 2U);
  EXPECT_EQ(times[1].operation, "add_repeat");
  EXPECT_EQ(times[1].bytes, 3 * 4 * 5000);
  EXPECT_GE(std::min(times[0].seconds, times[1].seconds), 0);
  EXPECT_EQ(read(queue, total), Floats(5000, 3));
}

}  // namespace
}  // namespace harken::kernels::testing
