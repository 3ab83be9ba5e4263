#include "base/signals.h"

#include <chrono>
#include <csignal>
#include <cstdlib>

#include "base/console.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <unistd.h>
#endif

namespace harken::base {
namespace {

using namespace std::chrono_literals;

constexpr unsigned grace_seconds = 2;
constexpr auto watch_interval = 10ms;
// One request often arrives twice, since `timeout` signals a child and then its whole group.
constexpr auto echo_time = 300ms;

std::atomic<bool> interrupted{false};
std::atomic<int> first_signal{SIGINT};
std::atomic<int> requests{0};  // Hang-ups are not counted: nobody is there to insist.
std::atomic<bool> guarded{false};

// Returns whether it is the first.
bool take_signal(int signal, bool hang_up) {
  if (!hang_up) ++requests;
  if (!interrupted) first_signal = signal;
  return !interrupted.exchange(true);
}

}  // namespace

int interrupted_status() { return 128 + first_signal; }

#ifdef _WIN32

const std::atomic<bool>& catch_interrupts() {
  // Windows runs the handler on a thread of its own. When the window is closing, it ends the
  // process as the handler returns, or after five seconds.
  const auto handler = [](DWORD event) -> BOOL {
    const bool closing = event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT;
    take_signal(SIGINT, closing);
    Sleep(grace_seconds * 1000);
    if (!guarded) exit_now(interrupted_status());
    if (closing) {
      ++requests;
      Sleep(INFINITE);
    }
    return TRUE;
  };
  SetConsoleCtrlHandler(handler, TRUE);
  return interrupted;
}

#else

const std::atomic<bool>& catch_interrupts() {
  struct sigaction action = {};
  action.sa_flags = SA_RESTART;
  action.sa_handler = [](int signal) {
    if (signal == SIGALRM && !guarded) exit_now(interrupted_status());
    if (signal == SIGALRM || take_signal(signal, signal == SIGHUP)) alarm(grace_seconds);
  };
  for (const int signal : {SIGINT, SIGTERM, SIGALRM}) sigaction(signal, &action, nullptr);
  struct sigaction before = {};
  sigaction(SIGHUP, nullptr, &before);
  if (before.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  return interrupted;
}

#endif

ExitGuard::ExitGuard(When when, std::function<void()> last_act)
    : watcher_([this, when, last_act = std::move(last_act)] {
        if (!await(when)) return;
        last_act();
        exit_now(interrupted_status());
      }) {
  guarded = true;
}

ExitGuard::~ExitGuard() {
  dismissed_ = true;
  watcher_.join();
  guarded = false;
}

// Returns false if the guard is dismissed first.
bool ExitGuard::await(When when) const {
  const auto until = [this](auto condition) {
    while (!dismissed_ && !condition()) std::this_thread::sleep_for(watch_interval);
    return !dismissed_;
  };
  if (!until([] { return interrupted.load(); })) return false;
  if (when == When::at_once) return true;
  const auto quiet_at = std::chrono::steady_clock::now() + echo_time;
  return until([&] { return std::chrono::steady_clock::now() > quiet_at; }) &&
         until([heard = requests.load()] { return requests > heard; });
}

}  // namespace harken::base
