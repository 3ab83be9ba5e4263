// What a program that runs until it is told to stop needs of the operating system.
#pragma once

#include <atomic>

namespace harken::base {

// From now on Ctrl-C, SIGTERM or SIGHUP sets the returned flag. Another Ctrl-C or SIGTERM ends the
// process.
const std::atomic<bool>& catch_stop_requests();

// Lets the process open as many files and sockets as the system allows it.
void raise_open_file_limit();

}  // namespace harken::base
