#include "base/desktop.h"

#ifdef _WIN32
#include <windows.h>
// After windows.h, which they need.
#include <objbase.h>
#include <shellapi.h>

#include "base/files.h"
#endif

namespace harken::base {

#ifdef _WIN32

bool owns_window() {
  DWORD process = 0;
  DWORD mode = 0;
  return GetConsoleProcessList(&process, 1) == 1 &&
         GetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), &mode) &&
         GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode) &&
         IsWindowVisible(GetConsoleWindow());
}

bool open_in_browser(const std::string& url) {
  // The shell may hand the work to extensions that need COM.
  const HRESULT com = CoInitializeEx(nullptr, COINIT_APARTMENTTHREADED | COINIT_DISABLE_OLE1DDE);
  const auto result = reinterpret_cast<INT_PTR>(
      ShellExecuteW(nullptr, L"open", text_path(url).c_str(), nullptr, nullptr, SW_SHOWNORMAL));
  if (SUCCEEDED(com)) CoUninitialize();
  return result > 32;  // Anything less is an error's code.
}

#else

bool owns_window() { return false; }

bool open_in_browser(const std::string& /*url*/) { return false; }

#endif

}  // namespace harken::base
