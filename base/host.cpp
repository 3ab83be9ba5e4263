#include "base/host.h"

#include <cstdlib>
#include <string_view>

#include "base/files.h"

#if defined(_WIN32)
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>
#else
#include <dlfcn.h>
#endif

namespace harken::base {

#if defined(_WIN32)

// Only beside the program and in System32. Other systems' names would lead elsewhere.
SharedLibrary::SharedLibrary(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (handle_ != nullptr || !std::string_view(name).ends_with(".dll")) continue;
    handle_ = LoadLibraryExA(name, nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  }
}

void* SharedLibrary::symbol(const char* name) const {
  if (handle_ == nullptr) return nullptr;
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

std::string environment(const char* name) {
  const wchar_t* value = _wgetenv(text_path(name).c_str());
  return value != nullptr ? path_text(value) : "";
}

void set_environment(const char* name, const std::string& value) {
  _wputenv_s(text_path(name).c_str(), text_path(value).c_str());
}

#else

SharedLibrary::SharedLibrary(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (handle_ == nullptr) handle_ = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  }
}

void* SharedLibrary::symbol(const char* name) const {
  return handle_ != nullptr ? dlsym(handle_, name) : nullptr;
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void set_environment(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

#endif

std::filesystem::path cache_folder() {
  if (std::filesystem::path chosen = text_path(environment("HARKEN_CACHE")); !chosen.empty())
    return chosen;
#if defined(_WIN32)
  std::filesystem::path caches = text_path(environment("LOCALAPPDATA"));
#else
  std::filesystem::path caches = text_path(environment("XDG_CACHE_HOME"));
  if (!caches.is_absolute()) caches = text_path(environment("HOME")) / ".cache";
#endif
  return caches / "harken";
}

}  // namespace harken::base
