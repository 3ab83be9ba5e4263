#ifdef _WIN32

#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <csignal>
#include <memory>
#include <system_error>

#include "harken/files.h"
#include "harken/kernels/host.h"
#include "platform/process.h"

namespace harken {
namespace {

namespace fs = std::filesystem;
using Handle = std::unique_ptr<void, decltype(&CloseHandle)>;

constexpr size_t longest_path = 32768;

void check(bool succeeded) {
  if (!succeeded) throw std::system_error(static_cast<int>(GetLastError()), std::system_category());
}

// CreateProcess would also look in the current folder, where a download may have left anything, and
// would hand a batch file's arguments to a shell.
std::wstring find_program(const fs::path& name) {
  std::wstring own(longest_path, L'\0');
  own.resize(GetModuleFileNameW(nullptr, own.data(), longest_path));
  std::wstring folders = fs::path(own).parent_path().native() + L';' +
                         text_path(kernels::environment("PATH")).native();
  std::erase(folders, L'"');
  if (name.has_parent_path()) folders = L".";
  std::wstring found(longest_path, L'\0');
  found.resize(
      SearchPathW(folders.c_str(), name.c_str(), L".exe", longest_path, found.data(), nullptr));
  check(!found.empty());
  if (_wcsicmp(fs::path(found).extension().c_str(), L".exe") != 0) {
    throw std::system_error(std::make_error_code(std::errc::executable_format_error));
  }
  return found;
}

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
  return fs::path(line).wstring();
}

// Makes a pipe, and returns the end that the child writes to.
Handle writing_end(std::optional<InputFile>& reading_end) {
  HANDLE reading = nullptr;
  HANDLE writing = nullptr;
  check(CreatePipe(&reading, &writing, nullptr, 1 << 20));
  Handle end(writing, CloseHandle);
  const int descriptor = _open_osfhandle(reinterpret_cast<intptr_t>(reading), _O_RDONLY);
  if (descriptor < 0) {
    CloseHandle(reading);
    throw std::system_error(std::make_error_code(std::errc::too_many_files_open));
  }
  reading_end.emplace(descriptor);
  check(SetHandleInformation(writing, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT));
  return end;
}

// Without this list a child inherits every socket, and the pipes of children that start beside it.
class Inheritance {
 public:
  explicit Inheritance(std::span<HANDLE> handles) {
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
    bytes_.resize(size);
    check(InitializeProcThreadAttributeList(list(), 1, 0, &size));
    check(UpdateProcThreadAttribute(list(), 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, handles.data(),
                                    handles.size_bytes(), nullptr, nullptr));
  }
  ~Inheritance() { DeleteProcThreadAttributeList(list()); }

  LPPROC_THREAD_ATTRIBUTE_LIST list() {
    return reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(bytes_.data());
  }

 private:
  std::vector<std::byte> bytes_;
};

// Closing it ends all that it holds. Package managers install launchers that start the real
// program.
Handle make_job() {
  Handle job(CreateJobObjectW(nullptr, nullptr), CloseHandle);
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
  check(job && SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits,
                                       sizeof limits));
  return job;
}

// As other systems would report it: the last byte of what the program returned, or a crash.
int status_of(DWORD code) {
  if (code >> 16 == 0xC000) return -SIGSEGV;
  return code != 0 && code % 256 == 0 ? 1 : static_cast<int>(code % 256);
}

}  // namespace

Process::Process(const std::vector<std::string>& arguments) {
  const std::wstring program = find_program(text_path(arguments.front()));
  std::wstring line = command_line(arguments);
  const Handle output = writing_end(output_);
  const Handle errors = writing_end(errors_);
  HANDLE inherited[] = {output.get(), errors.get()};
  Inheritance inheritance(inherited);
  STARTUPINFOEXW startup{.StartupInfo = {.cb = sizeof startup,
                                         .dwFlags = STARTF_USESTDHANDLES,
                                         .hStdOutput = output.get(),
                                         .hStdError = errors.get()},
                         .lpAttributeList = inheritance.list()};
  Handle job = make_job();
  PROCESS_INFORMATION child{};
  check(CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE,
                       CREATE_NO_WINDOW | CREATE_SUSPENDED | EXTENDED_STARTUPINFO_PRESENT, nullptr,
                       nullptr, &startup.StartupInfo, &child));
  AssignProcessToJobObject(job.get(),
                           child.hProcess);  // Failing that, it is still ended by itself.
  ResumeThread(child.hThread);
  CloseHandle(child.hThread);
  id_ = reinterpret_cast<intptr_t>(child.hProcess);
  group_ = reinterpret_cast<intptr_t>(job.release());
}

Process::~Process() {
  const auto handle = reinterpret_cast<HANDLE>(id_);
  if (!status_ && TerminateProcess(handle, 1)) WaitForSingleObject(handle, INFINITE);
  CloseHandle(handle);
  CloseHandle(reinterpret_cast<HANDLE>(group_));
}

std::optional<int> Process::wait(std::chrono::milliseconds patience) {
  const auto handle = reinterpret_cast<HANDLE>(id_);
  DWORD code = 0;
  if (WaitForSingleObject(handle, static_cast<DWORD>(patience.count())) == WAIT_OBJECT_0 &&
      GetExitCodeProcess(handle, &code)) {
    status_ = status_of(code);
  }
  return status_;
}

}  // namespace harken

#endif
