// What a file holds, as a number that stored files may rely on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace harken::base {

inline constexpr uint64_t digest_piece_bytes = 16384;

// The first 64 bits of a SHA-256 of the file's size and of so many pieces, spread evenly from its
// first byte to its last. A file that is no larger than they are is read whole. Throws
// ErrorCode::io.
uint64_t sampled_digest(const std::filesystem::path& path, uint64_t pieces);

// A hub names a file by its SHA-256 (64 hex digits), or by its SHA-1 as a git blob (40).
bool is_digest(std::string_view text);
bool has_digest(const std::filesystem::path& path, std::string_view digest);

}  // namespace harken::base
