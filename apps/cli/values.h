// Values as users read them, and the parsers of those that they type.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "harken/option_values.h"

namespace harken::cli {

[[noreturn]] void usage_error(const std::string& message);

std::string trimmed(std::string_view text);

using options::is_none, options::parse_choice, options::parse_integer, options::parse_number,
    options::parse_size, options::parse_time, options::split;

std::string size_text(uint64_t bytes);                     // "151 MB"
std::string counted(size_t count, std::string_view noun);  // "1 file", "2 files"

// Aligned columns under the first row. `alignment` has '<' or '>' for each column.
std::string table_text(const std::vector<std::vector<std::string>>& rows,
                       std::string_view alignment);

}  // namespace harken::cli
