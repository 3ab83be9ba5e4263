// Values as users type them. Parsers ignore letter case and surrounding spaces, and throw
// ErrorCode::invalid_argument.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace harken::options {

// The parts have no surrounding spaces.
std::vector<std::string> split(std::string_view text, char separator);

bool is_none(std::string_view typed);  // openai-whisper's way to unset an option.

int64_t parse_integer(std::string_view typed, double least, double most);
double parse_number(std::string_view typed, double least, double most);
double parse_time(std::string_view typed);    // "90", "1:30", "0:01:30.5"
uint64_t parse_size(std::string_view typed);  // "800M", "4 GiB"; a bare number is megabytes.
size_t parse_choice(std::string_view typed, const std::vector<std::string_view>& choices);

// From `first` up to 1. A step of 0 gives only the first.
std::vector<double> temperature_ladder(double first, double step);

}  // namespace harken::options
