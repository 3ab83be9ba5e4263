// One open device: its memory, its queues and its compiled programs.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>

#include "opencl/devices.h"

namespace harken::kernels::opencl {

// A file of cl/, and the name of the one kernel in it.
struct Source {
  const char* name;
  const unsigned char* bytes;

  [[nodiscard]] std::string_view text() const { return reinterpret_cast<const char*>(bytes); }
};

// Declares `name##_source` for cl/name.cl.
#define HARKEN_OPENCL_SOURCE(name)                   \
  extern "C" const unsigned char harken_cl_##name[]; \
  constexpr Source name##_source { #name, harken_cl_##name }

class DeviceBuffer : public Buffer {
 public:
  DeviceBuffer(size_t bytes, Owned<cl_mem> memory) : Buffer(bytes), memory_(std::move(memory)) {}
  [[nodiscard]] cl_mem memory() const { return memory_.get(); }

 private:
  Owned<cl_mem> memory_;
};

inline cl_mem memory_of(const Buffer& buffer) {
  return static_cast<const DeviceBuffer&>(buffer).memory();
}

// Its methods may be called from any thread. OpenCL keeps the context alive for what they return.
class Context {
 public:
  explicit Context(Hardware hardware);

  [[nodiscard]] const Hardware& hardware() const { return hardware_; }
  [[nodiscard]] Owned<cl_command_queue> queue(cl_command_queue_properties properties) const;
  // A buffer of `bytes` that starts with `contents`, which is not empty. Drivers reserve memory
  // on first use, so this write is also what makes a shortage show here and not in mid-program.
  [[nodiscard]] Owned<cl_mem> allocate(size_t bytes, std::span<const std::byte> contents) const;
  [[nodiscard]] Owned<cl_mem> allocate(size_t bytes) const;
  // A new kernel object from `defines`, the prelude and the kernel's `text`. It is compiled once
  // for each name and defines.
  Owned<cl_kernel> kernel(const char* name, const std::string& defines, std::string_view text);

 private:
  [[nodiscard]] Owned<cl_program> load(const std::string& binary) const;
  [[nodiscard]] Owned<cl_program> compile(const char* name, const std::string& text) const;
  [[nodiscard]] Owned<cl_program> build(const char* name, const std::string& text) const;

  Hardware hardware_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> uploads_;
  std::mutex mutex_;
  std::map<std::string, Owned<cl_program>> programs_;
};

}  // namespace harken::kernels::opencl
