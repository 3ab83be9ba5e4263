// Who may read a file, so that what is made from it can be kept as private. On Windows a file takes
// its folder's permissions, and none of this has any effect.
#pragma once

#include <cstdint>
#include <filesystem>

namespace harken::base {

struct Readers {
  enum class Circle { owner, group, everyone };

  Circle circle = Circle::everyone;  // As far as the umask allows.
  uint32_t group = 0;

  // These give everyone for what is absent, and for a pipe or a device.
  static Readers of(const std::filesystem::path& path);
  static Readers of_standard_input();

  // Those who are in both.
  Readers operator&(const Readers& other) const;
};

// Takes access away from all but `readers`, where the file system allows it.
void limit_readers(const std::filesystem::path& path, const Readers& readers);

}  // namespace harken::base
