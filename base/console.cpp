#include "base/console.h"

#include <cstdio>
#include <cstdlib>
#include <string_view>

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#include <windows.h>
// After windows.h, which it needs.
#include <shellapi.h>

#include "base/files.h"
#else
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#endif

namespace harken::base {

#ifdef _WIN32

namespace {

// The console is the shell's too, and keeps its settings after we have gone.
class Console {
 public:
  Console() {
    SetConsoleOutputCP(CP_UTF8);
    redraws_ = GetConsoleMode(errors_, &mode_) &&
               SetConsoleMode(errors_,
                              mode_ | ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }
  ~Console() { restore(); }

  void restore() const {
    SetConsoleOutputCP(code_page_);
    if (redraws_) SetConsoleMode(errors_, mode_);
  }

  [[nodiscard]] int columns() const {
    CONSOLE_SCREEN_BUFFER_INFO info;
    if (!redraws_ || !GetConsoleScreenBufferInfo(errors_, &info)) return 0;
    return info.srWindow.Right - info.srWindow.Left + 1;
  }

 private:
  UINT code_page_ = GetConsoleOutputCP();
  HANDLE errors_ = GetStdHandle(STD_ERROR_HANDLE);
  DWORD mode_ = 0;
  bool redraws_ = false;
};

const Console& console() {
  static const Console changed;
  return changed;
}

}  // namespace

std::vector<std::string> start_console(int, char**) {
  console();
  _setmode(_fileno(stdout), _O_BINARY);
  _setmode(_fileno(stderr), _O_BINARY);
  std::setvbuf(stderr, nullptr, _IONBF, 0);  // Windows buffers it unless it is a console.
  int count = 0;
  wchar_t** wide = CommandLineToArgvW(GetCommandLineW(), &count);
  std::vector<std::string> arguments;
  for (int index = 1; index < count; ++index) arguments.push_back(path_text(wide[index]));
  LocalFree(wide);
  return arguments;
}

void exit_now(int status) {
  console().restore();
  std::_Exit(status);
}

// _isatty also says yes to NUL.
bool output_is_terminal() {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(STD_OUTPUT_HANDLE), &mode) != 0;
}

int terminal_columns() { return console().columns(); }

#else

std::vector<std::string> start_console(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return {argv + (argc > 0), argv + argc};
}

void exit_now(int status) { std::_Exit(status); }

bool output_is_terminal() { return isatty(STDOUT_FILENO) != 0; }

int terminal_columns() {
  const char* kind = std::getenv("TERM");
  if (!isatty(STDERR_FILENO) || (kind && std::string_view(kind) == "dumb")) return 0;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

#endif

}  // namespace harken::base
