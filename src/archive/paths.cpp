#include "archive/paths.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

namespace harken::archive {
namespace {

base::Readers searchers_of(const fs::path& folder) {
  std::error_code ignored;
  const fs::perms mode = fs::status(folder, ignored).permissions();
  if ((mode & fs::perms::group_exec) == fs::perms::none) return {base::Readers::Circle::owner};
  if ((mode & fs::perms::others_exec) != fs::perms::none) return {};
  const base::Readers readers = base::Readers::of(folder);
  return readers.circle == base::Readers::Circle::group
             ? readers
             : base::Readers{base::Readers::Circle::owner};
}

}  // namespace

bool is_taken(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

base::Readers readers_from(const fs::path& source, const fs::path& folder) {
  base::Readers readers = base::Readers::of(source);
  std::error_code error;
  const fs::path real = fs::canonical(source, error);
  if (error || !(fs::is_regular_file(real, error) || fs::is_directory(real, error))) return readers;
  const fs::path output = fs::weakly_canonical(fs::absolute(or_here(folder), error), error);
  for (fs::path above = real.parent_path(); above.has_relative_path();
       above = above.parent_path()) {
    if (std::ranges::mismatch(above, output).in1 == above.end()) break;
    readers = readers & searchers_of(above);
  }
  return readers;
}

base::Readers readers_from_standard_input(const fs::path& folder) {
  const base::Readers readers = base::Readers::of_standard_input();
  std::error_code ignored;
  // Where the system has such a link, it leads to the file that was redirected.
  const fs::path link = "/proc/self/fd/0";
  return fs::is_regular_file(link, ignored) ? readers & readers_from(link, folder) : readers;
}

std::string file_stamp(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return {};
  const uint64_t size = fs::file_size(path, error);
  const fs::file_time_type time = fs::last_write_time(path, error);
  if (error) return {};
  // The file clock's own epoch differs between C++ libraries.
  const auto changed = std::chrono::duration_cast<std::chrono::microseconds>(
      std::chrono::file_clock::to_sys(time).time_since_epoch());
  return fmt::format("{} {}", size, changed.count());
}

void discard(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (error) fs::remove_all(path, error);  // Another thread may just have moved a file in it.
}

}  // namespace harken::archive
