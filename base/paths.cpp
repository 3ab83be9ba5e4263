#include "base/paths.h"

#ifdef _WIN32
#include <windows.h>
// After windows.h, which it needs.
#include <shlwapi.h>

#include <algorithm>
#include <system_error>

#include "base/files.h"
#endif

namespace harken::base {
namespace fs = std::filesystem;

#ifdef _WIN32

namespace {

constexpr size_t longest_path = 32768;

// Empty where nothing of that name can be opened.
std::wstring final_path(const fs::path& path) {
  HANDLE file = CreateFileW(path.c_str(), 0, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                            nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  if (file == INVALID_HANDLE_VALUE) return {};
  std::wstring name(longest_path, L'\0');
  name.resize(GetFinalPathNameByHandleW(file, name.data(), longest_path, 0));
  CloseHandle(file);
  // The standard library cannot read the prefix that it always comes with.
  if (name.starts_with(LR"(\\?\UNC\)")) return name.erase(2, 6);
  return name.starts_with(LR"(\\?\)") ? name.substr(4) : name;
}

std::vector<std::string> matches(const std::string& typed) {
  const fs::path folder = text_path(typed).parent_path();
  const std::wstring pattern = text_path(typed).filename();
  if (pattern.find_first_of(L"*?") == std::wstring::npos) return {typed};
  std::vector<std::string> found;
  std::error_code error;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end;
       !error && entry != end; entry.increment(error)) {
    const fs::path name = entry->path().filename();
    if (!name.native().starts_with(L'.') && PathMatchSpecW(name.c_str(), pattern.c_str())) {
      found.push_back(path_text(folder / name));
    }
  }
  std::ranges::sort(found);
  return found.empty() ? std::vector{typed} : found;
}

}  // namespace

fs::path real_path(const fs::path& path) {
  std::wstring full(longest_path, L'\0');
  full.resize(GetFullPathNameW(path.c_str(), longest_path, full.data(), nullptr));
  if (full.empty()) {
    throw fs::filesystem_error("cannot resolve", path,
                               {static_cast<int>(GetLastError()), std::system_category()});
  }
  fs::path rest;
  for (fs::path start = full; start.has_relative_path(); start = start.parent_path()) {
    if (const fs::path real = final_path(start); !real.empty()) {
      return rest.empty() ? real : real / rest;
    }
    rest = rest.empty() ? start.filename() : start.filename() / rest;
  }
  return full;
}

std::vector<std::string> expand_wildcards(const std::vector<std::string>& typed) {
  std::vector<std::string> paths;
  for (const std::string& path : typed) std::ranges::move(matches(path), std::back_inserter(paths));
  return paths;
}

#else

fs::path real_path(const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)); }

std::vector<std::string> expand_wildcards(const std::vector<std::string>& typed) { return typed; }

#endif

}  // namespace harken::base
