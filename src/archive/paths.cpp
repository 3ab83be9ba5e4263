#include "paths.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/host.h"
#include "values.h"

namespace harken::cli {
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

void Scratch::remove() const {
  std::error_code error;
  fs::remove_all(path_, error);
  if (error) fs::remove_all(path_, error);  // Another thread may just have moved a file in it.
}

fs::path typed_path(std::string_view typed) {
  if (is_taken(base::text_path(typed))) return base::text_path(typed);
  std::string text = trimmed(typed);
  if (text.size() > 2 && text.front() == '"' && text.back() == '"') {
    text = text.substr(1, text.size() - 2);
  }
  // Shells leave the tilde of --output-dir=~/texts alone.
  if (text == "~" || text.starts_with("~/")) {
    std::string home = base::environment("HOME");
    if (home.empty()) home = base::environment("USERPROFILE");
    if (!home.empty()) text.replace(0, 1, home);
  }
  return base::text_path(text);
}

}  // namespace harken::cli
