#include "platform/process.h"

#ifndef _WIN32

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())  // Shared libraries have no other way to it.
#endif

namespace harken {
namespace {

// The end of a new pipe that the child writes to. Neither end is inherited by accident.
class WritingEnd {
 public:
  explicit WritingEnd(std::optional<InputFile>& reading_end) {
    int ends[2];
#ifdef __APPLE__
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

}  // namespace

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
  // Asio leaves its sockets open to children, which would keep connections from closing.
#ifdef __APPLE__
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_CLOEXEC_DEFAULT);
#else
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
#endif
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 34
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
#endif
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, pointers[0], &actions, &attributes, pointers.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category());
  id_ = group_ = child;
}

Process::~Process() {
  if (status_) return;
  kill(-static_cast<pid_t>(group_), SIGKILL);
  while (waitpid(static_cast<pid_t>(id_), nullptr, 0) < 0 && errno == EINTR) {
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

}  // namespace harken

#endif
