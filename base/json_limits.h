// What JSON from outside may hold. A parsed value takes many times the bytes of its text.
#pragma once

#include <cstddef>
#include <string_view>

namespace harken::base {

inline constexpr int max_json_depth = 32;
// A day of speech with word times is 25 MB, in 2 million values.
inline constexpr size_t max_transcript_bytes = 100'000'000;
inline constexpr size_t max_transcript_values = 8'000'000;

// Throws for text that is nested too deeply or has more than `max_values`, in one pass and with no
// memory. It leaves the syntax to the parser.
void check_json_limits(std::string_view text, size_t max_values);

}  // namespace harken::base
