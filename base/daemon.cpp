#include "base/daemon.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "base/signals.h"

#ifndef _WIN32
#include <sys/resource.h>
#endif

namespace harken::base {
namespace {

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
  // A server with every slot taken has about 13,000 open. The second is the most that macOS grants.
  for (const rlim_t plenty : {65536, 10240}) {
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, plenty));
    if (setrlimit(RLIMIT_NOFILE, &limit) == 0) return;
  }
#endif
}

}  // namespace harken::base
