// What a command-line program needs of the operating system. The engine itself calls none of it.
#pragma once

#include <string>
#include <vector>

namespace harken::base {

// Makes the standard streams carry UTF-8 untouched, turns a closed pipe or a file size limit into a
// failed write, and returns the arguments after the program's name as UTF-8.
std::vector<std::string> start_console(int argc, char** argv);

// Ends the process without unwinding, and leaves the console as it was found. A signal handler may
// call it.
[[noreturn]] void exit_now(int status);

bool output_is_terminal();

// The width of the terminal on standard error; 0 when it is no terminal that can redraw a line.
int terminal_columns();

}  // namespace harken::base
