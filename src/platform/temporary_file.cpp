#include "harken/temporary_file.h"

#include <string>
#include <system_error>

#include "platform/input_file.h"

#ifdef __linux__
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>
#endif

namespace harken {
namespace fs = std::filesystem;

#ifdef __linux__

namespace {

// Our descriptors, as another process names them.
fs::path descriptor_folder() {
  std::error_code no_proc;
  return fs::canonical("/proc/self/fd", no_proc);
}

}  // namespace

TemporaryFile::TemporaryFile() : path_(make_temporary_file()) {
  // A process that was started with raised privileges hides its descriptors from its children.
  const fs::path folder = descriptor_folder();
  if (folder.empty() || prctl(PR_GET_DUMPABLE) != 1) return;
  descriptor_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) return;
  unlink(path_.c_str());
  path_ = folder / std::to_string(descriptor_);
}

TemporaryFile::~TemporaryFile() { descriptor_ >= 0 ? close(descriptor_) : unlink(path_.c_str()); }

bool TemporaryFile::is_nameless(const fs::path& path) {
  return path.is_absolute() && path.parent_path() == descriptor_folder();
}

#else

TemporaryFile::TemporaryFile() : path_(make_temporary_file()) {}

TemporaryFile::~TemporaryFile() {
  std::error_code ignored;
  fs::remove(path_, ignored);
}

bool TemporaryFile::is_nameless(const fs::path& /*path*/) { return false; }

#endif

}  // namespace harken
