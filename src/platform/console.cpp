#include "harken/console.h"

#include <cstdio>
#include <cstdlib>
#include <string_view>

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#include <windows.h>
// After windows.h, which it needs.
#include <shellapi.h>

#include <filesystem>
#else
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#endif

namespace harken {
namespace {

constexpr unsigned grace_seconds = 2;
std::atomic<bool> interrupted{false};

}  // namespace

#ifdef _WIN32

std::vector<std::string> start_console(int, char**) {
  SetConsoleOutputCP(CP_UTF8);
  _setmode(_fileno(stdout), _O_BINARY);
  int count = 0;
  wchar_t** wide = CommandLineToArgvW(GetCommandLineW(), &count);
  std::vector<std::string> arguments;
  for (int index = 1; index < count; ++index) {
    const std::u8string text = std::filesystem::path(wide[index]).u8string();
    arguments.emplace_back(text.begin(), text.end());
  }
  LocalFree(wide);
  return arguments;
}

const std::atomic<bool>& catch_interrupts() {
  // Windows runs the handler on a thread of its own.
  const auto handler = [](DWORD event) -> BOOL {
    if (event != CTRL_C_EVENT) return FALSE;
    if (!interrupted.exchange(true)) Sleep(grace_seconds * 1000);
    std::_Exit(interrupted_status);
  };
  SetConsoleCtrlHandler(handler, TRUE);
  return interrupted;
}

bool output_is_terminal() { return _isatty(_fileno(stdout)) != 0; }

int terminal_columns() {
  CONSOLE_SCREEN_BUFFER_INFO info;
  if (!GetConsoleScreenBufferInfo(GetStdHandle(STD_ERROR_HANDLE), &info)) return 0;
  return info.srWindow.Right - info.srWindow.Left + 1;
}

#else

std::vector<std::string> start_console(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return {argv + (argc > 0), argv + argc};
}

const std::atomic<bool>& catch_interrupts() {
  struct sigaction action = {};
  action.sa_flags = SA_RESTART;
  action.sa_handler = [](int) {
    if (interrupted.exchange(true)) std::_Exit(interrupted_status);
    alarm(grace_seconds);
  };
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGALRM, &action, nullptr);
  return interrupted;
}

bool output_is_terminal() { return isatty(STDOUT_FILENO) != 0; }

int terminal_columns() {
  const char* kind = std::getenv("TERM");
  if (!isatty(STDERR_FILENO) || (kind && std::string_view(kind) == "dumb")) return 0;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

#endif

}  // namespace harken
