// Files, where the standard library falls short. Failures throw ErrorCode::io.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "base/readers.h"

namespace harken::base {

// Paths as UTF-8, on every system.
std::string path_text(const std::filesystem::path& path);
std::filesystem::path text_path(std::string_view text);

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// An open file.
class File {
 public:
  enum class Mode {
    read,
    update,  // Creates it if need be, and keeps what it holds.
    create,  // Fails if it exists.
  };

  File(const std::filesystem::path& path, Mode mode) : File(path, mode, path) {}
  // A file that is opened for writing is first closed to all but `readers`.
  File(const std::filesystem::path& path, Mode mode, std::filesystem::path shown,
       const Readers& readers = {});
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(); }

  [[nodiscard]] uint64_t size() const;
  void write_at(uint64_t offset, std::span<const std::byte> bytes);
  void resize(uint64_t size);
  void sync();  // Returns once the bytes are on the disk.
  // Takes the file's lock, or returns false if another File, in any process, holds it. The lock
  // ends when the file is closed or its process dies.
  [[nodiscard]] bool try_lock();
  void close();

 private:
  friend class MappedFile;
  [[noreturn]] void fail(std::string_view action) const;

  std::filesystem::path shown_;  // In messages.
  intptr_t handle_ = -1;
};

// A whole regular file, read-only.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }
  // Lets `part` leave resident memory. It stays readable.
  void release(std::span<const std::byte> part) const;

 private:
  std::span<const std::byte> bytes_;
};

// A file that appears under its name whole, on `commit`, or not at all. It is no more readable than
// the one that it replaces.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  ~AtomicFile();

  void write_at(uint64_t offset, std::span<const std::byte> bytes) {
    file_.write_at(offset, bytes);
  }
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;
  File file_;
};

void write_atomically(const std::filesystem::path& path, std::string_view text);
void make_folders(const std::filesystem::path& folder);
// One folder, for `readers` only, unless it exists.
void make_folder(const std::filesystem::path& folder, const Readers& readers);
void replace_file(const std::filesystem::path& from, const std::filesystem::path& to);
// Returns false, and moves nothing, if the name is taken. No other process can come in between,
// where the file system can promise that.
[[nodiscard]] bool move_to_free_name(const std::filesystem::path& from,
                                     const std::filesystem::path& to);
// A hidden name that nothing else has.
std::filesystem::path temporary_beside(const std::filesystem::path& path);

}  // namespace harken::base
