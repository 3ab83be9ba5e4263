// What a back end implements. Device and Queue validate, plan memory and choose variants first.
// Failures are thrown as Error. Objects that a back end hands out keep what they need of it alive.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/operations.h"
#include "harken/kernels/device.h"

namespace harken::kernels {

struct Step {
  Operation operation;  // Every tensor in it is backed by a Buffer of this back end.
  std::string variant;
  // The output is scratch that only the next step reads, so a fused kernel need not store it.
  // No scratch tensor shares memory with one that was read or written by the two steps before.
  bool feeds_only_next = false;
};

// A back end's replayable form of a list of steps. Its tensors outlive it.
class Replay {
 public:
  virtual ~Replay() = default;
};

// The back end's side of a Queue. Offsets and sizes are in bytes, in range and multiples of 2.
class Stream {
 public:
  virtual ~Stream() = default;  // Waits for its work.
  virtual void write(Buffer& to, size_t offset, std::span<const std::byte> bytes) = 0;
  // The same replay may be queued again before it has finished.
  virtual void run(Replay& replay) = 0;
  // Seconds for each step; steps fused into one kernel report its time on the last of them.
  virtual std::vector<double> run_timed(Replay& replay) = 0;
  virtual void read(const Buffer& from, size_t offset, std::span<std::byte> bytes) = 0;
  virtual void finish() = 0;
};

// Every method may be called from several threads at once, also while streams run.
class Backend {
 public:
  virtual ~Backend() = default;
  [[nodiscard]] virtual const DeviceInfo& info() const = 0;

  // `bytes` is a positive multiple of 256, at most info().max_buffer_bytes.
  virtual std::shared_ptr<Buffer> allocate(size_t bytes) = 0;
  // The matrix keeps its format, is not empty, and leaves a sixteenth of max_buffer_bytes free for
  // padding. Scales and offsets of groups are exact in f16. With no `data`, the panels are f32 or
  // f16 zeros for Program::pack to fill. The result is ready for every stream on return.
  virtual std::shared_ptr<Panels> pack(const HostMatrix& matrix) = 0;
  // As Device::pack_rounded, for a back end with a form of its own; the matrix is as for `pack`.
  // Null asks for plain int8 panels, which variants of Precision::int8 may serve.
  virtual std::shared_ptr<Panels> pack_rounded(const HostMatrix& /*matrix*/,
                                               Rounding /*rounding*/) {
    return nullptr;
  }
  // As Device::reorder. `pack` meets only orders that this can give.
  [[nodiscard]] virtual HostMatrix reorder(const HostMatrix& matrix) { return matrix; }

  // Whether the folded form can run `spec`, and whether it is the better choice there.
  [[nodiscard]] virtual bool can_fold(const MemorySpec& /*spec*/) const { return false; }
  [[nodiscard]] virtual bool prefers_folding(const MemorySpec& /*spec*/) const { return false; }
  virtual std::shared_ptr<const Folding> fold(const MemoryLayer& /*layer*/) { return nullptr; }
  // Whether it runs Recode, and attends to rounded memories in each form that it has.
  [[nodiscard]] virtual bool rounds_memory() const { return false; }

  // The kernels that can run this operation, the default first; never empty. It looks at shapes,
  // strides, offsets and types alone: scratch tensors have no memory yet.
  [[nodiscard]] virtual std::vector<Variant> variants(const Operation& operation) const = 0;
  virtual std::unique_ptr<Replay> compile(std::span<const Step> steps) = 0;
  virtual std::unique_ptr<Stream> stream(Priority priority) = 0;

  // The most bytes of workspace that replays have held at once, outside buffers and panels.
  [[nodiscard]] virtual size_t workspace_bytes() const { return 0; }
};

// std::visit for a back end without rounded memories, which needs no case for Recode.
template <typename Visitor>
auto visit_unrounded(const Visitor& visitor, const Operation& operation) {
  using Result = std::invoke_result_t<Visitor, const Matmul&>;
  return std::visit(
      [&]<typename Op>(const Op& op) -> Result {
        if constexpr (std::is_same_v<Op, Recode>) {
          throw Error(ErrorCode::invalid_argument, "this device has no rounded memories");
        } else {
          return visitor(op);
        }
      },
      operation);
}

// A back end's entry points. `list` never throws: a missing driver gives an empty list, or one
// entry with a `problem` where the user can mend it. `index` counts the entries of `list`.
struct Driver {
  const char* name;
  std::vector<DeviceInfo> (*list)();
  std::shared_ptr<Backend> (*open)(int index, const DeviceOptions& options);
};

Driver reference_driver();
Driver cpu_driver();
Driver vulkan_driver();
Driver cuda_driver();
Driver opencl_driver();

}  // namespace harken::kernels
