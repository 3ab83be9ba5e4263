// Text as editors and shells save it: UTF-8, or whichever of UTF-8, UTF-16 and UTF-32 a byte-order
// mark names. Both give UTF-8 without the mark, and throw ErrorCode::bad_input for other bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace harken::base {

std::string decode_text(std::string_view bytes);

// For a file or a pipe of at most `max_bytes`.
std::string read_text_file(const std::filesystem::path& path, size_t max_bytes);

struct CodePoint {
  int32_t code = -1;  // Negative for a byte that starts no whole character.
  size_t length = 1;  // In bytes.
};

// Of UTF-8 that is not empty.
CodePoint first_code_point(std::string_view text);

// Bytes that make no whole character are left out.
std::u32string code_points(std::string_view text);

// Valid UTF-8: bytes that make no whole character are left out.
std::string whole_characters(std::string_view bytes);

}  // namespace harken::base
