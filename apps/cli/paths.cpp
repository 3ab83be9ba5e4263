#include "paths.h"

#include <fmt/core.h>

#include <chrono>

#include "harken/kernels/host.h"
#include "values.h"

namespace harken::cli {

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
  if (is_taken(text_path(typed))) return text_path(typed);
  std::string text = trimmed(typed);
  if (text.size() > 2 && text.front() == '"' && text.back() == '"') {
    text = text.substr(1, text.size() - 2);
  }
  // Shells leave the tilde of --output-dir=~/texts alone.
  if (text == "~" || text.starts_with("~/")) {
    std::string home = kernels::environment("HOME");
    if (home.empty()) home = kernels::environment("USERPROFILE");
    if (!home.empty()) text.replace(0, 1, home);
  }
  return text_path(text);
}

}  // namespace harken::cli
