#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>

namespace harken::base {

// A file or pipe that is open for reading. Failures throw std::system_error.
class InputFile {
 public:
  explicit InputFile(int descriptor);  // Takes it over.
  explicit InputFile(const std::filesystem::path& path);
  static InputFile standard_input();
  InputFile(InputFile&& other) noexcept;
  InputFile& operator=(InputFile&&) = delete;
  ~InputFile();

  // Only a regular file has a size, and only it can seek.
  [[nodiscard]] std::optional<uint64_t> size() const;
  void seek(uint64_t position) const;
  // Zero at the end; nothing when no byte came in time.
  [[nodiscard]] std::optional<size_t> read(std::span<std::byte> into,
                                           std::chrono::milliseconds patience) const;

 private:
  int descriptor_;
};

// Makes a new, empty file that only this user can read.
std::filesystem::path make_temporary_file();

}  // namespace harken::base
