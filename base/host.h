// Libraries that are loaded at run time, and the environment.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>

namespace harken::base {

// A library loaded at run time. It stays loaded, because drivers leave threads behind.
class SharedLibrary {
 public:
  // Tries each name in turn.
  explicit SharedLibrary(std::initializer_list<const char*> names);
  explicit operator bool() const { return handle_ != nullptr; }
  [[nodiscard]] void* symbol(const char* name) const;  // Null when absent.

 private:
  void* handle_ = nullptr;
};

// The variable's value; empty when it is unset.
std::string environment(const char* name);
// Not to be called while another thread may read the environment.
void set_environment(const char* name, const std::string& value);

// HARKEN_CACHE, else "harken" in the user's cache folder.
std::filesystem::path cache_folder();

}  // namespace harken::base
