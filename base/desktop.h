// What a program that is started by a click needs of the operating system.
#pragma once

#include <string>

namespace harken::base {

// Whether a click is the usual way to start a program here, so that it gets no arguments.
#ifdef _WIN32
inline constexpr bool programs_start_by_click = true;
#else
inline constexpr bool programs_start_by_click = false;
#endif

// Whether the terminal's window was opened for this process alone, and will close with it.
bool owns_window();

// Shows a web address in the user's browser, where programs start by a click. False if it cannot.
bool open_in_browser(const std::string& url);

}  // namespace harken::base
