#include "base/readers.h"

#ifndef _WIN32
#include <sys/stat.h>
#include <unistd.h>
#endif
#ifdef __linux__
#include <sys/xattr.h>
#endif

namespace harken::base {
namespace fs = std::filesystem;

Readers Readers::operator&(const Readers& other) const {
  if (circle != other.circle) return circle < other.circle ? *this : other;
  return circle == Circle::group && group != other.group ? Readers{Circle::owner} : *this;
}

#ifdef _WIN32

Readers Readers::of(const fs::path& /*path*/) { return {}; }
Readers Readers::of_standard_input() { return {}; }
void limit_readers(const fs::path& /*path*/, const Readers& /*readers*/) {}

#else

namespace {

// With such a list, the mode's group bits are its upper bound, and not the group's rights.
bool has_access_list([[maybe_unused]] const fs::path& path) {
#ifdef __linux__
  return getxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) > 0;
#else
  return false;
#endif
}

Readers readers_in(const struct stat& status, const fs::path& path) {
  if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) return {};
  if ((status.st_mode & S_IRGRP) == 0) return {Readers::Circle::owner};
  if ((status.st_mode & S_IROTH) != 0) return {};
  if (has_access_list(path)) return {Readers::Circle::owner};
  return {Readers::Circle::group, status.st_gid};
}

}  // namespace

Readers Readers::of(const fs::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? readers_in(status, path) : Readers();
}

Readers Readers::of_standard_input() {
  struct stat status{};
  return fstat(STDIN_FILENO, &status) == 0 ? readers_in(status, "/dev/stdin") : Readers();
}

void limit_readers(const fs::path& path, const Readers& readers) {
  struct stat status{};
  if (readers.circle == Readers::Circle::everyone || stat(path.c_str(), &status) != 0) return;
  const bool shared = readers.circle == Readers::Circle::group && !has_access_list(path) &&
                      (status.st_gid == readers.group ||
                       chown(path.c_str(), static_cast<uid_t>(-1), readers.group) == 0);
  const mode_t barred = shared ? S_IRWXO : S_IRWXO | S_IRWXG;
  if ((status.st_mode & barred) != 0) chmod(path.c_str(), status.st_mode & ~(barred | S_IFMT));
}

#endif

}  // namespace harken::base
