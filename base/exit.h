#pragma once

namespace harken::base {

// Ends the process without unwinding, and leaves the console as it was found. A signal handler may
// call it.
[[noreturn]] void exit_now(int status);

}  // namespace harken::base
