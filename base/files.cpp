#include "base/files.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>

#include "harken/error.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

namespace harken::base {
namespace fs = std::filesystem;
namespace {

constexpr size_t largest_write = size_t{1} << 30;

std::string_view remedy(std::string_view action, std::error_code error) {
#ifdef _WIN32
  const bool over_quota = error.value() == 1295;  // ERROR_DISK_QUOTA_EXCEEDED, which MinGW lacks.
#else
  const bool over_quota = error.value() == EDQUOT;
#endif
  if (over_quota || error == std::errc::no_space_on_device || error == std::errc::file_too_large) {
    return "; free some space and run again";
  }
  const bool barred =
      error == std::errc::permission_denied || error == std::errc::read_only_file_system;
  return barred && action != "read" ? "; check its permissions or choose another folder" : "";
}

[[noreturn]] void fail_on(const fs::path& path, std::string_view action, std::error_code error) {
  throw Error(ErrorCode::io, fmt::format("cannot {} {}: {}{}", action, path_text(path),
                                         error.message(), remedy(action, error)));
}

}  // namespace

#ifdef _WIN32

namespace {

HANDLE native(intptr_t handle) { return reinterpret_cast<HANDLE>(handle); }

std::error_code last_error() { return {static_cast<int>(GetLastError()), std::system_category()}; }

// Virus scanners and indexers hold new files for a moment, and a file that is being deleted denies
// access until its last user closes it.
template <class Attempt>
bool persist(Attempt attempt) {
  for (DWORD milliseconds = 1; !attempt(); milliseconds *= 2) {
    const DWORD error = GetLastError();
    if (milliseconds > 512 || (error != ERROR_SHARING_VIOLATION && error != ERROR_ACCESS_DENIED)) {
      return false;
    }
    Sleep(milliseconds);
  }
  return true;
}

}  // namespace

void replace_file(const fs::path& from, const fs::path& to) {
  if (!persist([&] { return MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING); })) {
    fail_on(to, "write", last_error());
  }
}

bool move_to_free_name(const fs::path& from, const fs::path& to) {
  if (persist([&] { return MoveFileExW(from.c_str(), to.c_str(), 0); })) return true;
  if (GetLastError() == ERROR_ALREADY_EXISTS || GetLastError() == ERROR_FILE_EXISTS) return false;
  fail_on(to, "write", last_error());
}

void make_folder(const fs::path& folder, const Readers& /*readers*/) { make_folders(folder); }

void File::fail(std::string_view action) const { fail_on(shown_, action, last_error()); }

File::File(const fs::path& path, Mode mode, fs::path shown, const Readers& /*readers*/)
    : shown_(std::move(shown)) {
  const bool reading = mode == Mode::read;
  const DWORD writing = mode == Mode::update ? OPEN_ALWAYS : CREATE_NEW;
  // A dot hides nothing here. A file that is to be renamed would stay hidden.
  const bool hidden = mode == Mode::update && path.filename().native().starts_with(L'.');
  const bool opened = persist([&] {
    handle_ = reinterpret_cast<intptr_t>(
        CreateFileW(path.c_str(), reading ? GENERIC_READ : GENERIC_READ | GENERIC_WRITE,
                    FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                    reading ? OPEN_EXISTING : writing,
                    hidden ? FILE_ATTRIBUTE_HIDDEN : FILE_ATTRIBUTE_NORMAL, nullptr));
    return handle_ != -1;
  });
  if (!opened) fail(reading ? "read" : "write");
}

uint64_t File::size() const {
  LARGE_INTEGER size;
  if (!GetFileSizeEx(native(handle_), &size)) fail("read");
  return size.QuadPart;
}

void File::write_at(uint64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    OVERLAPPED place{};
    place.Offset = static_cast<DWORD>(offset);
    place.OffsetHigh = static_cast<DWORD>(offset >> 32);
    const auto count = static_cast<DWORD>(std::min(bytes.size(), largest_write));
    DWORD written = 0;
    if (!WriteFile(native(handle_), bytes.data(), count, &written, &place)) fail("write");
    offset += written;
    bytes = bytes.subspan(written);
  }
}

void File::resize(uint64_t size) {
  FILE_END_OF_FILE_INFO end{};
  end.EndOfFile.QuadPart = static_cast<LONGLONG>(size);
  if (!SetFileInformationByHandle(native(handle_), FileEndOfFileInfo, &end, sizeof end)) {
    fail("write");
  }
}

void File::sync() {
  if (!FlushFileBuffers(native(handle_))) fail("write");
}

bool File::try_lock() {
  // Nobody else can even read locked bytes, this process included, so the lock is on one far past
  // any file's end. Hugging Face's tools lock the first byte of their lock files.
  OVERLAPPED start{};
  start.OffsetHigh = shown_.extension() == ".lock" ? 0 : 1U << 30;
  const DWORD flags = LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY;
  if (LockFileEx(native(handle_), flags, 0, 1, 0, &start)) return true;
  return GetLastError() != ERROR_LOCK_VIOLATION;  // Some network file systems have no locks.
}

void File::close() {
  if (handle_ != -1) CloseHandle(native(handle_));
  handle_ = -1;
}

MappedFile::MappedFile(const fs::path& path) {
  const File file(path, File::Mode::read);
  const size_t size = file.size();
  if (size == 0) return;
  HANDLE mapping = CreateFileMappingW(native(file.handle_), nullptr, PAGE_READONLY, 0, 0, nullptr);
  if (mapping == nullptr) file.fail("map");
  const void* start = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0);
  CloseHandle(mapping);
  if (start == nullptr) file.fail("map");
  bytes_ = {static_cast<const std::byte*>(start), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) UnmapViewOfFile(bytes_.data());
}

void MappedFile::release(std::span<const std::byte> part) const {
  // Unlocking pages that are not locked takes them out of the working set.
  if (!part.empty()) VirtualUnlock(const_cast<std::byte*>(part.data()), part.size());
}

#else

namespace {

mode_t permitted(const Readers& readers) {
  if (readers.circle == Readers::Circle::everyone) return 0777;
  return readers.circle == Readers::Circle::group ? 0770 : 0700;
}

}  // namespace

bool move_to_free_name(const fs::path& from, const fs::path& to) {
#ifdef __APPLE__
  if (renamex_np(from.c_str(), to.c_str(), RENAME_EXCL) == 0) return true;
#elif defined(RENAME_NOREPLACE)
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
#endif
  // The name is taken, or the file system, like NFS, has no such move.
  if (std::error_code ignored; fs::exists(fs::symlink_status(to, ignored))) return false;
  replace_file(from, to);
  return true;
}

void make_folder(const fs::path& folder, const Readers& readers) {
  if (mkdir(folder.c_str(), permitted(readers)) == 0) return limit_readers(folder, readers);
  make_folders(folder);  // It exists, or this says why it cannot.
}

void replace_file(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  if (error) fail_on(to, "write", error);
}

void File::fail(std::string_view action) const {
  fail_on(shown_, action, {errno, std::generic_category()});
}

File::File(const fs::path& path, Mode mode, fs::path shown, const Readers& readers)
    : shown_(std::move(shown)) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  int flags = mode == Mode::read ? O_RDONLY | O_NONBLOCK : O_RDWR | O_CREAT;
  if (mode == Mode::create) flags |= O_EXCL;
  handle_ = ::open(path.c_str(), flags | O_CLOEXEC, permitted(readers) & 0666);
  if (handle_ == -1) fail(mode == Mode::read ? "read" : "write");
  if (mode != Mode::read) limit_readers(path, readers);
}

uint64_t File::size() const {
  struct stat status{};
  if (fstat(handle_, &status) != 0) fail("read");
  if (!S_ISREG(status.st_mode)) {
    throw Error(ErrorCode::io, fmt::format("{} is not a regular file", path_text(shown_)));
  }
  return status.st_size;
}

void File::write_at(uint64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(handle_, bytes.data(), std::min(bytes.size(), largest_write),
                                   static_cast<off_t>(offset));
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail("write");
    offset += written;
    bytes = bytes.subspan(written);
  }
}

void File::resize(uint64_t size) {
  if (ftruncate(handle_, static_cast<off_t>(size)) != 0) fail("write");
}

void File::sync() {
#ifdef F_FULLFSYNC
  if (fcntl(handle_, F_FULLFSYNC) == 0) return;  // On macOS, fsync stops at the drive's cache.
#endif
  if (fsync(handle_) != 0 && errno != EINVAL && errno != ENOTSUP) fail("write");
}

bool File::try_lock() {
  if (flock(handle_, LOCK_EX | LOCK_NB) == 0) return true;
  // Some network file systems have no locks; going on without one beats refusing to work there.
  return errno != EWOULDBLOCK && errno != EINTR;
}

void File::close() {
  if (handle_ != -1) ::close(handle_);
  handle_ = -1;
}

MappedFile::MappedFile(const fs::path& path) {
  const File file(path, File::Mode::read);
  const size_t size = file.size();
  if (size == 0) return;
  const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.handle_, 0);
  if (start == MAP_FAILED) file.fail("map");
  bytes_ = {static_cast<const std::byte*>(start), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

void MappedFile::release(std::span<const std::byte> part) const {
  if (part.empty()) return;
  const size_t into_page = (part.data() - bytes_.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<std::byte*>(part.data() - into_page), part.size() + into_page, MADV_DONTNEED);
}

#endif

std::string path_text(const fs::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

fs::path text_path(std::string_view text) { return std::u8string(text.begin(), text.end()); }

fs::path temporary_beside(const fs::path& path) {
  std::random_device random;
  return path.parent_path() / fmt::format(".harken-{:08x}{:08x}.tmp", random(), random());
}

AtomicFile::AtomicFile(const fs::path& path)
    : path_(path),
      temporary_(temporary_beside(path)),
      file_(temporary_, File::Mode::create, path, Readers::of(path)) {}

AtomicFile::~AtomicFile() {
  file_.close();
  std::error_code ignored;
  fs::remove(temporary_, ignored);
}

void AtomicFile::commit() {
  file_.sync();
  file_.close();
  replace_file(temporary_, path_);
}

void write_atomically(const fs::path& path, std::string_view text) {
  AtomicFile file(path);
  file.write_at(0, std::as_bytes(std::span(text)));
  file.commit();
}

void make_folders(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail_on(folder, "create", error);
}

}  // namespace harken::base
