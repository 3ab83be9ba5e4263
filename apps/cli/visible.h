// Names and text from files may hold codes that a terminal would obey.
#pragma once

#include <string>
#include <string_view>

namespace harken::cli {

// For a message: control codes, marks that reorder or break a line, and bytes that are not UTF-8
// are spelled out, as \n, \x1b or \u202e.
std::string visible_line(std::string_view text);

// For a result: the same, but line ends, tabs and the marks of right-to-left text stay.
std::string visible_text(std::string_view text);

}  // namespace harken::cli
