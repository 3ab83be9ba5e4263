// Values as users type and read them. Parsers ignore letter case and surrounding spaces, and throw
// ErrorCode::invalid_argument.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace harken::cli {

[[noreturn]] void usage_error(const std::string& message);

std::string trimmed(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);

bool is_truth_value(std::string_view typed);
bool is_none(std::string_view typed);  // openai-whisper's way to unset an option.

int64_t parse_integer(std::string_view typed, int64_t least, int64_t most);
double parse_number(std::string_view typed, double least, double most);
double parse_time(std::string_view typed);    // "90", "1:30", "0:01:30.5"
uint64_t parse_size(std::string_view typed);  // "800M", "4 GiB"; a bare number is megabytes.
size_t parse_choice(std::string_view typed, std::initializer_list<std::string_view> choices);

std::string time_text(double seconds);                     // "1:30", "2:01:30"
std::string size_text(uint64_t bytes);                     // "151 MB"
std::string counted(size_t count, std::string_view noun);  // "1 file", "2 files"

// Aligned columns under the first row. `alignment` has '<' or '>' for each column.
std::string table_text(const std::vector<std::vector<std::string>>& rows,
                       std::string_view alignment);

}  // namespace harken::cli
