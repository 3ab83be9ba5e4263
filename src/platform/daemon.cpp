#include "harken/daemon.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <system_error>

#include "harken/signals.h"
#include "platform/input_file.h"

#ifndef _WIN32
#include <sys/resource.h>
#endif

namespace harken {
namespace {

constexpr unsigned read_size = 65536;
std::atomic<bool> stop_requested{false};

void on_stop_request(int signal) {
  if (stop_requested.exchange(true)) std::_Exit(interrupted_status());
  std::signal(signal, on_stop_request);  // Windows forgets a handler once it has run.
}

}  // namespace

const std::atomic<bool>& catch_stop_requests() {
  std::signal(SIGINT, on_stop_request);
  std::signal(SIGTERM, on_stop_request);
#ifdef SIGHUP
  // A closing terminal may send it twice, and nohup has it ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) {
    std::signal(SIGHUP, [](int) { stop_requested = true; });
  }
#endif
  return stop_requested;
}

void raise_open_file_limit() {
#ifndef _WIN32
  constexpr rlim_t plenty = 10240;  // The most that macOS grants.
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, plenty));
  setrlimit(RLIMIT_NOFILE, &limit);
#endif
}

std::optional<std::string> poll_standard_input() {
  try {
    static const InputFile input = InputFile::standard_input();
    std::string bytes(read_size, '\0');
    const auto size =
        input.read(std::as_writable_bytes(std::span(bytes)), std::chrono::milliseconds(200));
    if (size == 0U) return std::nullopt;
    bytes.resize(size.value_or(0));
    return bytes;
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

}  // namespace harken
