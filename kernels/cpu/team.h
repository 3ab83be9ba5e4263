// The threads that every stream of one device shares.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "cpu/storage.h"
#include "harken/kernels/device.h"

namespace harken::kernels::cpu {

// What a thread keeps from one task to the next of the same job.
struct Worker {
  std::byte* scratch;
  int thread = 0;
  int64_t prepared = -1;  // The job's own note of what the scratch holds.
};

// Threads claim tasks one at a time, so a job never waits for a thread that holds none of it. That
// keeps a busy machine, or cores of unequal speed, from stalling every operation.
class Team {
 public:
  explicit Team(int threads);
  ~Team();

  [[nodiscard]] int threads() const { return static_cast<int>(scratch_.size()); }
  [[nodiscard]] size_t scratch_bytes() const {
    return scratch_bytes_ * scratch_.size() + common_bytes_;
  }

  // Memory that the jobs of one operation share. The caller must hold the team's Turn.
  std::byte* common(const ScratchPlan& plan);

  // Names memory that a later job will read in equal shares, in the order of the threads. Each
  // then fetches the start of its share while it has nothing to do. The caller must hold the Turn.
  void expect(std::span<const std::byte> memory) { expected_ = memory; }

  // Calls task(index, worker), which must not throw, for each index below `count`. The caller works
  // too, and must hold the team's Turn.
  template <class Task>
  void run(int64_t count, const ScratchPlan& plan, const Task& task) {
    run({.count = count,
         .task = &task,
         .call = [](const void* erased, int64_t index,
                    Worker& worker) { (*static_cast<const Task*>(erased))(index, worker); },
         .expected = expected_},
        plan.bytes());
  }

 private:
  struct Job {
    int64_t count;
    const void* task;
    void (*call)(const void* task, int64_t index, Worker& worker);
    std::span<const std::byte> expected;
  };

  // What a thread has yet to fetch.
  class Lookahead {
   public:
    void aim(std::span<const std::byte> memory, int thread, int threads);
    bool advance();  // False when there is nothing.

   private:
    const std::byte* memory_ = nullptr;
    size_t next_ = 0;
    size_t end_ = 0;
  };

  void run(const Job& job, size_t scratch_bytes);
  void serve(int index);
  void drain(int index, Lookahead& ahead);
  void stop();
  void wake(const std::atomic<int>& sleepers, std::condition_variable& signal);
  template <class Ready>
  void await(std::atomic<int>& sleepers, std::condition_variable& signal, Lookahead& ahead,
             const Ready& ready);

  std::vector<Bytes> scratch_;
  std::atomic<size_t> scratch_bytes_ = 0;
  Bytes common_;
  std::atomic<size_t> common_bytes_ = 0;
  std::vector<std::thread> helpers_;
  std::mutex mutex_;
  std::condition_variable work_posted_;
  std::condition_variable work_done_;
  std::atomic<int> sleeping_helpers_ = 0;
  std::atomic<int> sleeping_callers_ = 0;
  std::atomic<bool> stopping_ = false;
  alignas(2 * line_bytes) std::span<const std::byte> expected_;
  Lookahead callers_lookahead_;
  alignas(2 * line_bytes) std::atomic<int64_t> unclaimed_ = 0;
  Job job_{};
  alignas(2 * line_bytes) std::atomic<int64_t> unfinished_ = 0;
};

// Who may use the team: urgent streams first, and otherwise in order of arrival.
class Turns {
  friend class Turn;
  std::mutex mutex_;
  std::condition_variable released_;
  std::deque<const class Turn*> waiting_;
  std::atomic<int> waiting_count_ = 0;
  bool held_ = false;
};

class Turn {
 public:
  Turn(Turns& turns, Priority priority);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

  // Called between operations. Gives way to a more urgent stream at once, and to an equal one after
  // a time slice.
  void share();

 private:
  void take(std::unique_lock<std::mutex>& lock);

  Turns& turns_;
  Priority priority_;
  std::chrono::steady_clock::time_point since_;
};

}  // namespace harken::kernels::cpu
