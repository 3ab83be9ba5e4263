#include "base/temporary_file.h"

#include <string>
#include <system_error>

#include "base/input_file.h"

#ifdef __linux__
#include <fcntl.h>
#include <unistd.h>
#endif

namespace harken::base {
namespace fs = std::filesystem;

#ifdef __linux__

TemporaryFile::TemporaryFile() : path_(make_temporary_file()) {
  std::error_code no_proc;
  const fs::path folder = fs::canonical("/proc/self/fd", no_proc);
  if (no_proc || access(folder.c_str(), X_OK) != 0) return;
  descriptor_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) return;
  unlink(path_.c_str());
  path_ = folder / std::to_string(descriptor_);
}

TemporaryFile::~TemporaryFile() { descriptor_ >= 0 ? close(descriptor_) : unlink(path_.c_str()); }

#else

TemporaryFile::TemporaryFile() : path_(make_temporary_file()) {}

TemporaryFile::~TemporaryFile() {
  std::error_code ignored;
  fs::remove(path_, ignored);
}

#endif

}  // namespace harken::base
