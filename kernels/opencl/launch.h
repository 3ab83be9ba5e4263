// One run of a kernel, described on the host and then bound once.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "gpu/launch.h"
#include "opencl/context.h"
#include "opencl/view.h"

namespace harken::kernels::opencl {

struct BoundKernel {
  const char* name = nullptr;
  Owned<cl_kernel> kernel;
  size_t items = 0;
  size_t group_size = 0;
};

// Arguments go by the names in the kernel's own signature. `bind` throws unless each parameter has
// one, and there is no other.
class Launch {
 public:
  // `specialised` compiles the tensors' types and layouts in. That is faster, but each combination
  // is another program, which costs the driver up to seconds the first time.
  Launch(const Source& source, int64_t groups, int group_size, bool specialised);

  Launch& define(const char* name, const std::string& text);
  Launch& define(const char* name, int value) { return define(name, std::to_string(value)); }
  // Leaves loops rolled, which is slower to run and much quicker to compile.
  Launch& rolled(bool value);
  Launch& tensor(const char* name, const Operand& operand);
  Launch& integers(std::initializer_list<std::pair<const char*, int64_t>> values);
  Launch& real(const char* name, float value);
  // Memory that lasts until the end of the operation, the same for each of its launches.
  Launch& workspace(const char* name, size_t bytes);
  // Appends to the source. The defines must tell one such text from another.
  Launch& append(std::string_view text);
  // Adds a parameter to a kernel whose signature starts with MORE_PARAMETERS.
  Launch& declare(const std::string& parameter);

  [[nodiscard]] size_t workspace_bytes() const { return workspace_bytes_; }
  // Their names, in order.
  [[nodiscard]] std::vector<std::string> parameters() const;
  [[nodiscard]] BoundKernel bind(Context& context, cl_mem workspace) const;

 private:
  const char* name_;
  std::string text_;
  int64_t groups_;
  int group_size_;
  bool specialised_;
  bool rolled_ = false;
  std::string defines_;
  std::string more_parameters_;
  std::map<std::string, std::variant<Operand, int32_t, float, gpu::Workspace>> arguments_;
  size_t workspace_bytes_ = 0;
};

using Launches = std::vector<Launch>;

// Whether an operation that goes through this many elements deserves a program of its own. On a
// CPU none does: compiling takes longer there, and the CPU back end is the one for speed.
inline bool worth_specialising(const Hardware& hardware, int64_t elements) {
  return hardware.planned_as != DeviceKind::software && elements >= (int64_t{1} << 17);
}

}  // namespace harken::kernels::opencl
