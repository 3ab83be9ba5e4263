#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "harken/error.h"
#include "harken/kernels/memory.h"
#include "harken/kernels/program.h"
#include "harken/kernels/tensor.h"
#include "harken/kernels/weight_format.h"

namespace harken::kernels {

// In rising order of expected speed. A software device is a GPU interface emulated on the CPU.
enum class DeviceKind { software, cpu, integrated_gpu, discrete_gpu };

struct DeviceInfo {
  std::string id;  // "cpu", "vulkan:0"
  std::string name;
  std::string driver;
  std::string tier;     // The family of kernels that it gets.
  std::string uuid;     // Equal for one GPU seen through two back ends; may be empty.
  std::string problem;  // Why it cannot be opened; empty when it can.
  DeviceKind kind = DeviceKind::cpu;
  size_t memory_bytes = 0;
  size_t free_bytes = 0;              // When it was listed or opened.
  size_t max_buffer_bytes = 0;        // The largest tensor.
  DType activation = DType::f32;      // The type that its fastest kernels read.
  int threads = 0;                    // Of a CPU's team.
  std::vector<std::string> warnings;  // For the user: a faster tier was dropped, say.
  int weight_order = 0;               // What Device::reorder gives here, if it does anything.
  // What its matrix units multiply faster than f16, given weights from Device::pack_rounded.
  std::vector<Rounding> roundings;
};

struct DeviceOptions {
  int threads = 0;              // 0 means one per available physical core.
  size_t max_buffer_bytes = 0;  // Lowers the limit on a tensor's size; 0 keeps the device's.
};

// The narrowest type that a kernel rounds its operands to. Sums are kept in f32 or wider.
enum class Precision { f32, f16, int8, fp8 };

struct Variant {
  std::string name;
  Precision precision = Precision::f32;
};

// Scratch memory shared by programs that never run at the same time.
struct Arena {
  std::vector<std::shared_ptr<Buffer>> buffers;
};

struct CompileOptions {
  Arena* arena = nullptr;  // Grows as needed. Without one the program gets memory of its own.
  std::string variant;     // Forced on every operation that has it; an error if none does.
};

struct KernelTime {
  std::string operation;
  std::string variant;
  double seconds = 0;
  double flops = 0;
  double bytes = 0;
};

enum class Priority { normal, urgent };

class Backend;
class Stream;
struct Compiled;

// A compiled program. It keeps its tensors alive, and runs on one queue at a time.
using Executable = std::shared_ptr<const Compiled>;

// Runs work in order. Use a queue from one thread at a time; different queues run side by side,
// and one sees another's results after that one's `finish` or `read`.
class Queue {
 public:
  Queue(std::shared_ptr<Backend> backend, std::unique_ptr<Stream> stream);
  Queue(Queue&&) noexcept;
  Queue& operator=(Queue&&) noexcept;
  ~Queue();

  // Fills the start of a dense tensor. `bytes` may be reused at once.
  void write(const Tensor& to, std::span<const std::byte> bytes);
  // May return before the work is done.
  void run(const Executable& executable);
  // Runs, waits, and reports each operation's time on the device.
  std::vector<KernelTime> run_timed(const Executable& executable);
  // Waits for earlier work, then reads the start of a dense tensor.
  void read(const Tensor& from, std::span<std::byte> bytes);
  void finish();

 private:
  void hold(std::shared_ptr<const void> resource);

  std::shared_ptr<Backend> backend_;
  std::vector<std::shared_ptr<const void>> held_;  // What unfinished work uses.
  std::unique_ptr<Stream> stream_;
};

// An open device. Copies share it, and every method may be called from any thread.
class Device {
 public:
  // `name` is "auto" (the fastest, never a software device), "reference", "cpu", a back end with
  // an optional index ("vulkan:1"), or part of a device's name.
  explicit Device(const std::string& name = "auto", const DeviceOptions& options = {});

  // For back ends, which run programs to check themselves.
  explicit Device(std::shared_ptr<Backend> backend, const DeviceOptions& options = {});

  [[nodiscard]] const DeviceInfo& info() const;
  // The most bytes that were allocated at once.
  [[nodiscard]] size_t peak_bytes() const;
  [[nodiscard]] size_t allocated_bytes() const;

  // Its contents are unspecified.
  [[nodiscard]] Tensor allocate(DType type, const Shape& shape) const;
  [[nodiscard]] Tensor upload(DType type, const Shape& shape,
                              std::span<const std::byte> bytes) const;
  // Converts to `format` where needed and reorders for this device.
  [[nodiscard]] PackedMatrix pack(const HostMatrix& matrix, WeightFormat format) const;
  // Packs weights in 8 bits for `linear` with many rows, and for nothing else. Their products may
  // round those rows to 8 bits as well, from within the range of f16, and may first turn both
  // operands by one rotation. Every device takes int8, and fp8 must be among its `roundings`.
  [[nodiscard]] PackedMatrix pack_rounded(const HostMatrix& matrix, Rounding rounding) const;
  // The same matrix in as many bytes, which `pack` uses where they lie, such as in a mapped file,
  // on any device of this `weight_order`. One that this device must copy is returned as it is.
  [[nodiscard]] HostMatrix reorder(const HostMatrix& matrix) const;
  // A matrix of f32 or f16 zeros, for Program::pack to fill.
  [[nodiscard]] PackedMatrix allocate_packed(WeightFormat format, int64_t rows,
                                             int64_t columns) const;

  [[nodiscard]] size_t bytes_per_slot(const MemorySpec& spec) const;
  // The most slots that the device's limit on a tensor's size allows.
  [[nodiscard]] int64_t max_slots(const MemorySpec& spec) const;
  [[nodiscard]] Memory memory(const MemorySpec& spec) const;

  // The variants that can run at least one operation of `program`.
  [[nodiscard]] std::vector<Variant> variants(const Program& program) const;
  [[nodiscard]] Executable compile(const Program& program,
                                   const CompileOptions& options = {}) const;
  [[nodiscard]] Queue queue(Priority priority = Priority::normal) const;

  // Opaque outside the library.
  struct State;
  [[nodiscard]] const State& state() const { return *state_; }

 private:
  std::shared_ptr<State> state_;
};

// Every device of every back end in this build, fastest first, the unusable ones last.
std::vector<DeviceInfo> list_devices();

}  // namespace harken::kernels
