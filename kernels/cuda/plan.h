// The kernel launches that steps are lowered to, and the workspace that they use.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <optional>
#include <set>
#include <vector>

#include "core/ledger.h"
#include "cuda/device/parameters.h"
#include "cuda/gpu.h"

namespace harken::kernels::cuda {

struct Grid {
  int64_t blocks = 1;
  int64_t layers = 1;  // blockIdx.y
  int64_t threads = plain_threads;
  int64_t shared_bytes = 0;
  int cluster = 1;
};

// Enough blocks for one thread to take each of `count` things.
inline Grid one_thread_each(int64_t count) { return {.blocks = ceil_div(count, plain_threads)}; }

struct Launch {
  CUfunction function = nullptr;
  Grid grid;
  std::vector<std::byte> parameters;
  bool overlaps = false;  // It may start before the previous launch has finished.
  size_t step = 0;

  void queue(CUstream stream, bool may_overlap) const;
};

// Memory for values that live within one step. All plans of a stream share it, since they never
// run at once, and a block lasts as long as a plan that uses it.
class Workspace {
 public:
  Workspace(std::shared_ptr<Gpu> gpu, std::shared_ptr<Ledger> use)
      : gpu_(std::move(gpu)), use_(std::move(use)) {}

  [[nodiscard]] const std::shared_ptr<Gpu>& gpu() const { return gpu_; }
  // A block of at least `bytes` that is not among `busy`.
  std::shared_ptr<Buffer> block(size_t bytes, const std::set<const Buffer*>& busy);

 private:
  std::shared_ptr<Gpu> gpu_;
  std::shared_ptr<Ledger> use_;
  std::vector<std::weak_ptr<Buffer>> blocks_;
};

class Plan {
 public:
  explicit Plan(std::shared_ptr<Workspace> workspace) : workspace_(std::move(workspace)) {}

  [[nodiscard]] const Features& features() const { return workspace_->gpu()->features(); }
  [[nodiscard]] const std::shared_ptr<Workspace>& workspace() const { return workspace_; }
  [[nodiscard]] const std::vector<Launch>& launches() const { return launches_; }

  // A dense tensor that lasts until end_step.
  Tensor scratch(DType type, const Shape& shape);
  // The next launch reads `buffer` before it waits for earlier kernels.
  void reads_early(const Buffer& buffer);
  void note_write(const Buffer& buffer) { written_.insert(&buffer); }

  template <typename Parameters>
  void launch(Module module, const std::string& kernel, const Grid& grid,
              const Parameters& parameters) {
    append(module, kernel, grid, std::as_bytes(std::span(&parameters, 1)));
  }

  void append(Module module, const std::string& kernel, const Grid& grid,
              std::span<const std::byte> parameters);

  // Charges the launches since the last call to `step`.
  void end_step(size_t step);

 private:
  std::shared_ptr<Workspace> workspace_;
  std::set<std::shared_ptr<Buffer>> held_;
  std::set<const Buffer*> busy_;     // Blocks of the current step.
  std::set<const Buffer*> written_;  // Buffers that launches which may still run write to.
  bool must_wait_ = true;
  std::vector<Launch> launches_;
  size_t charged_ = 0;
};

// Axes of size 1 get stride 0.
View view_of(const Tensor& tensor);

// Whether columns are contiguous, and every row starts at a multiple of `unit` elements.
bool is_aligned(const Tensor& tensor, int64_t unit);

// For kernels that find the rows of these f16 tensors with `row_after`.
void check_pitches(std::initializer_list<Tensor> tensors);

// Describes an aligned tensor to the copy engine, in swizzled boxes with rows of 64 or 128 bytes.
CUtensorMap map_of(const Tensor& tensor, int box_rows, int row_bytes = 128);

// A count that kernels hold in 32 bits; throws where it does not fit.
int narrow(int64_t count);

}  // namespace harken::kernels::cuda
