#include "harken/daemon.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "harken/console.h"

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#else
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>
#endif

namespace harken {
namespace {

constexpr unsigned read_size = 65536;
std::atomic<bool> stop_requested{false};

void on_stop_request(int signal) {
  if (stop_requested.exchange(true)) std::_Exit(interrupted_status);
  std::signal(signal, on_stop_request);  // Windows forgets a handler once it has run.
}

}  // namespace

const std::atomic<bool>& catch_stop_requests() {
  std::signal(SIGINT, on_stop_request);
  std::signal(SIGTERM, on_stop_request);
  return stop_requested;
}

#ifdef _WIN32

void raise_open_file_limit() {}

std::optional<std::string> poll_standard_input() {
  _setmode(0, _O_BINARY);
  std::string bytes(read_size, '\0');
  const int size = _read(0, bytes.data(), read_size);
  return size > 0 ? std::optional(bytes.substr(0, size)) : std::nullopt;
}

#else

void raise_open_file_limit() {
  constexpr rlim_t plenty = 10240;  // The most that macOS grants.
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, plenty));
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::optional<std::string> poll_standard_input() {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  if (poll(&input, 1, 200) <= 0) return "";
  std::string bytes(read_size, '\0');
  const ssize_t size = read(STDIN_FILENO, bytes.data(), read_size);
  if (size < 0 && (errno == EINTR || errno == EAGAIN)) return "";
  return size > 0 ? std::optional(bytes.substr(0, size)) : std::nullopt;
}

#endif

}  // namespace harken
