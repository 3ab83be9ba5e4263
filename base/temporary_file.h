#pragma once

#include <filesystem>

namespace harken::base {

// An empty file that only this user can open, and that lasts as long as this object. On Linux it
// is in no folder, so not even a killed process leaves it behind.
class TemporaryFile {
 public:
  TemporaryFile();  // Throws std::system_error.
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  [[maybe_unused]] int descriptor_ = -1;  // Keeps a nameless file alive.
};

}  // namespace harken::base
