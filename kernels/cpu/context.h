// What every operation works with, and the operations themselves.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

#include "core/operations.h"
#include "cpu/storage.h"
#include "cpu/team.h"
#include "cpu/tier.h"

namespace harken::kernels::cpu {

// Elements of a tensor at a fixed distance from each other.
struct Run {
  std::byte* start;
  int64_t stride;
  DType type;

  [[nodiscard]] Run from(int64_t index) const {
    return {start + index * stride * size_of(type), stride, type};
  }
};

// The run along the columns that starts `offset` elements into the view.
inline Run run_at(const Tensor& tensor, int64_t offset) {
  return {data_of(tensor) + offset * size_of(tensor.type), tensor.strides[3], tensor.type};
}

// Row `row`, counted through the three outer axes.
Run row_of(const Tensor& tensor, int64_t row);

// A count that threads share, alone in its cache line.
struct alignas(line_bytes) Counter {
  std::atomic<int64_t> count = 0;
};

struct Context {
  const FloatKernels& floats;
  const IntegerKernels& integers;
  const AmxKernels* amx;  // Null on other tiers.
  Team& team;

  void load(const Run& from, int64_t count, float* to) const;
  void store(const float* from, int64_t count, const Run& to) const;

  // Calls task(row, worker) for every row, in tasks that are large enough to be worth sharing.
  template <class Task>
  void for_rows(int64_t rows, int64_t columns, const ScratchPlan& plan, const Task& task) const {
    const int64_t batch = ceil_div(16384, std::max<int64_t>(columns, 1));
    team.run(ceil_div(rows, batch), plan, [&](int64_t index, Worker& worker) {
      const int64_t end = std::min(rows, (index + 1) * batch);
      for (int64_t row = index * batch; row < end; ++row) task(row, worker);
    });
  }

  // Calls task(index, worker) for each index below `count`. A thread begins with its own share of
  // them, as Team::expect assumes, and then helps with the others'.
  template <class Task>
  void for_shares(int64_t count, const ScratchPlan& plan, const Task& task) const {
    const int64_t threads = team.threads();
    std::vector<Counter> counters(threads);
    team.run(threads, plan, [&](int64_t, Worker& worker) {
      for (int64_t i = 0, share = worker.thread; i < threads; ++i) {
        const int64_t first = count * share / threads, size = count * (share + 1) / threads - first;
        std::atomic<int64_t>& taken = counters[share].count;
        while (taken < size) {
          if (const int64_t index = taken++; index < size) task(first + index, worker);
        }
        share = share + 1 < threads ? share + 1 : 0;
      }
    });
  }

  // Calls task(group, part, worker) for every part of every group. A thread must prepare for a
  // group, so it keeps to one. When none is left to begin, it joins the one that is furthest
  // behind, if that has `worthwhile` parts to go. So a slow core holds up little.
  template <class Task>
  void for_groups(int64_t groups, int64_t parts, int64_t worthwhile, const ScratchPlan& plan,
                  const Task& task) const {
    std::vector<Counter> counters(groups);
    const auto work_on = [&](int64_t group, Worker& worker) {
      for (int64_t part = 0; (part = counters[group].count++) < parts;) task(group, part, worker);
    };
    team.run(groups + team.threads(), plan, [&](int64_t index, Worker& worker) {
      if (index < groups) return work_on(index, worker);
      for (;;) {
        int64_t behind = 0, most = 0;
        // Threads that arrive together start their search at different groups.
        for (int64_t i = index; i < index + groups; ++i) {
          const int64_t left = parts - counters[i % groups].count;
          if (left > most) most = left, behind = i % groups;
        }
        if (most < worthwhile) return;
        work_on(behind, worker);
      }
    });
  }
};

// What the operands of a product are rounded to.
enum class Arithmetic { floats, int16, bf16, int8 };

// `norm`, when given, is the operation that would have produced `matmul.a`.
void execute(const Context& context, const Matmul& matmul, Arithmetic arithmetic,
             const LayerNorm* norm);
void execute(const Context& context, const Attention& attention, Arithmetic arithmetic);
void execute(const Context& context, const RelativeAttention& op);
void execute(const Context& context, const gpu::Launch& op);
void execute(const Context& context, const LogSpectrum& spectrum);
void execute(const Context& context, const LayerNorm& norm);
void execute(const Context& context, const CacheWrite& write);
void execute(const Context& context, const SelfAttention& attention);
void execute(const Context& context, const CrossAttention& attention);
void execute(const Context& context, const Pick& pick);

// False, with nothing done, for tensors that it does not take.
bool try_depthwise(const Context& context, const gpu::Launch& op);
bool try_patches(const Context& context, const gpu::Launch& op);
bool try_affine(const Context& context, const gpu::Launch& op);

// The AMX tier's own forms of two operations. The first is only for products that suit it.
bool suits_tiles(const Matmul& matmul);
void multiply_on_tiles(const Context& context, const Matmul& matmul, const LayerNorm* norm);
void attend_on_tiles(const Context& context, const Attention& attention);

// Loads and normalises one row.
void normalise(const Context& context, const LayerNorm& norm, int64_t row, float* to);

}  // namespace harken::kernels::cpu
