#include "platform/process.h"

#include <fcntl.h>

#include <cerrno>
#include <system_error>

#ifdef _WIN32
#include <io.h>
#include <windows.h>

#include <mutex>
#else
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

extern "C" char** environ;
#endif

namespace harken {
namespace {

// The end of a new pipe that the child writes to. Neither end is inherited by accident.
class WritingEnd {
 public:
  explicit WritingEnd(std::optional<InputFile>& reading_end) {
    int ends[2];
#if defined(_WIN32)
    const int result = _pipe(ends, 1 << 20, _O_BINARY | _O_NOINHERIT);
#elif defined(__APPLE__)
    const int result = pipe(ends);
    if (result == 0) {
      for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
    }
#else
    const int result = pipe2(ends, O_CLOEXEC);
#endif
    if (result != 0) throw std::system_error(errno, std::generic_category());
    reading_end.emplace(ends[0]);
    descriptor_ = ends[1];
  }
  WritingEnd(const WritingEnd&) = delete;
  WritingEnd& operator=(const WritingEnd&) = delete;
  ~WritingEnd() { close(descriptor_); }

  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

#ifdef _WIN32

// The inverse of CommandLineToArgvW: backslashes double only before a quote.
std::wstring command_line(const std::vector<std::string>& arguments) {
  std::u8string line;
  for (const std::string& argument : arguments) {
    line += u8'"';
    size_t backslashes = 0;
    for (const char letter : argument) {
      if (letter == '"') line.append(backslashes + 1, u8'\\');
      backslashes = letter == '\\' ? backslashes + 1 : 0;
      line += static_cast<char8_t>(letter);
    }
    line.append(backslashes, u8'\\').append(u8"\" ");
  }
  return std::filesystem::path(line).wstring();
}

HANDLE inheritable(const WritingEnd& end) {
  const auto handle = reinterpret_cast<HANDLE>(_get_osfhandle(end.descriptor()));
  SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  return handle;
}

#endif

}  // namespace

#ifdef _WIN32

Process::Process(const std::vector<std::string>& arguments) {
  static std::mutex starting;  // Or one child would inherit another's pipes.
  const std::lock_guard lock(starting);
  const WritingEnd output(output_);
  const WritingEnd errors(errors_);
  STARTUPINFOW startup{.cb = sizeof startup,
                       .dwFlags = STARTF_USESTDHANDLES,
                       .hStdOutput = inheritable(output),
                       .hStdError = inheritable(errors)};
  PROCESS_INFORMATION child{};
  std::wstring line = command_line(arguments);
  if (!CreateProcessW(nullptr, line.data(), nullptr, nullptr, TRUE,
                      CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP, nullptr, nullptr, &startup,
                      &child)) {
    throw std::system_error(static_cast<int>(GetLastError()), std::system_category());
  }
  CloseHandle(child.hThread);
  id_ = reinterpret_cast<intptr_t>(child.hProcess);
}

Process::~Process() {
  const auto handle = reinterpret_cast<HANDLE>(id_);
  if (!status_ && TerminateProcess(handle, 1)) WaitForSingleObject(handle, INFINITE);
  CloseHandle(handle);
}

std::optional<int> Process::wait(std::chrono::milliseconds patience) {
  const auto handle = reinterpret_cast<HANDLE>(id_);
  DWORD code = 0;
  if (WaitForSingleObject(handle, static_cast<DWORD>(patience.count())) == WAIT_OBJECT_0 &&
      GetExitCodeProcess(handle, &code)) {
    status_ = static_cast<int>(code);
  }
  return status_;
}

#else

Process::Process(const std::vector<std::string>& arguments) {
  const WritingEnd output(output_);
  const WritingEnd errors(errors_);
#ifdef F_SETPIPE_SZ
  fcntl(output.descriptor(), F_SETPIPE_SZ, 1 << 20);  // Lets the child run ahead, where allowed.
#endif
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) {
    pointers.push_back(const_cast<char*>(argument.c_str()));
  }
  pointers.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.descriptor(), STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, pointers[0], &actions, &attributes, pointers.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category());
  id_ = child;
}

Process::~Process() {
  if (status_) return;
  const auto child = static_cast<pid_t>(id_);
  kill(-child, SIGKILL);
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
}

std::optional<int> Process::wait(std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!status_) {
    int status = 0;  // It stays so in a host that ignores SIGCHLD, where no status is kept.
    if (waitpid(static_cast<pid_t>(id_), &status, WNOHANG) != 0) {
      status_ = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
    } else if (std::chrono::steady_clock::now() >= deadline) {
      break;
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
  return status_;
}

#endif

}  // namespace harken
