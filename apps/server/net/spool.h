#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace harken::server {

// A queue of bytes that takes little memory: past one piece they wait in a temporary file. Trouble
// with that file throws HttpError 507.
class Spool {
 public:
  static constexpr size_t piece_bytes = 64 << 10;

  Spool();
  Spool(Spool&&) noexcept;
  Spool& operator=(Spool&&) noexcept;
  ~Spool();

  void append(std::string_view bytes);
  void append(Spool& other);  // Empties it.
  // Removes the oldest bytes: `most` of them, or all that there are.
  std::string take(size_t most = piece_bytes);
  [[nodiscard]] uint64_t size() const;
  [[nodiscard]] bool empty() const { return size() == 0; }
  // Ends a spool from which nothing was taken, and gives a file that lasts as long as it does.
  std::filesystem::path close();

 private:
  struct File;
  void write_out(std::string_view bytes);

  std::unique_ptr<File> file_;
  std::string newest_;  // What follows the file's bytes.
};

}  // namespace harken::server
