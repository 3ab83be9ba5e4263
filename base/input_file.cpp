#include "base/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <string>
#include <system_error>
#include <utility>

#ifdef _WIN32
#include <io.h>
#include <windows.h>
#else
#include <poll.h>
#endif

namespace harken::base {
namespace {

template <class Result>
Result checked(Result result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

#ifdef _WIN32

int open_file(const std::filesystem::path& path, int flags) {
  return _wopen(path.c_str(), flags | _O_BINARY | _O_NOINHERIT, _S_IREAD | _S_IWRITE);
}

int copy_standard_input() {
  const int copy = checked(_dup(0));
  _setmode(copy, _O_BINARY);
  return copy;
}

// Anonymous pipes cannot be waited on. Whatever cannot be peeked at is left to `read`.
bool readable(int descriptor, std::chrono::milliseconds patience) {
  const auto handle = reinterpret_cast<HANDLE>(_get_osfhandle(descriptor));
  const auto deadline = std::chrono::steady_clock::now() + patience;
  DWORD waiting = 0;
  while (PeekNamedPipe(handle, nullptr, 0, nullptr, &waiting, nullptr) && waiting == 0) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    Sleep(1);
  }
  return true;
}

std::optional<uint64_t> regular_size(int descriptor) {
  const auto handle = reinterpret_cast<HANDLE>(_get_osfhandle(descriptor));
  if (GetFileType(handle) != FILE_TYPE_DISK) return std::nullopt;
  return checked(_filelengthi64(descriptor));
}

int64_t seek_to(int descriptor, int64_t position) {
  return _lseeki64(descriptor, position, SEEK_SET);
}

#else

int open_file(const std::filesystem::path& path, int flags) {
  return open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

int copy_standard_input() { return checked(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)); }

bool readable(int descriptor, std::chrono::milliseconds patience) {
  pollfd request{.fd = descriptor, .events = POLLIN};
  const int ready = poll(&request, 1, static_cast<int>(patience.count()));
  return !(ready < 0 && errno == EINTR) && checked(ready) > 0;
}

std::optional<uint64_t> regular_size(int descriptor) {
  struct stat status{};
  checked(fstat(descriptor, &status));
  if (!S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size;
}

int64_t seek_to(int descriptor, int64_t position) { return lseek(descriptor, position, SEEK_SET); }

#endif

}  // namespace

InputFile::InputFile(int descriptor) : descriptor_(descriptor) {}

InputFile::InputFile(const std::filesystem::path& path)
    : descriptor_(checked(open_file(path, O_RDONLY))) {}

InputFile InputFile::standard_input() { return InputFile(copy_standard_input()); }

InputFile::InputFile(InputFile&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)) {}

InputFile::~InputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::optional<uint64_t> InputFile::size() const { return regular_size(descriptor_); }

void InputFile::seek(uint64_t position) const {
  checked(seek_to(descriptor_, static_cast<int64_t>(position)));
}

std::optional<size_t> InputFile::read(std::span<std::byte> into,
                                      std::chrono::milliseconds patience) const {
  if (!readable(descriptor_, patience)) return std::nullopt;
  const auto most = static_cast<unsigned>(std::min<size_t>(into.size(), size_t{1} << 30));
  const auto count = ::read(descriptor_, into.data(), most);
  if (count < 0 && (errno == EINTR || errno == EAGAIN)) return std::nullopt;
  return checked(count);
}

std::filesystem::path make_temporary_file() {
  std::random_device random;
  std::filesystem::path path = std::filesystem::temp_directory_path() /
                               ("harken-" + std::to_string(random()) + std::to_string(random()));
  close(checked(open_file(path, O_WRONLY | O_CREAT | O_EXCL)));
  return path;
}

}  // namespace harken::base
