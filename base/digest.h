// What a file holds, as a number that stored files may rely on.
#pragma once

#include <cstdint>
#include <filesystem>

namespace harken {

inline constexpr uint64_t digest_piece_bytes = 16384;

// The first 64 bits of a SHA-256 of the file's size and of so many pieces, spread evenly from its
// first byte to its last. A file that is no larger than they are is read whole. Throws
// ErrorCode::io.
uint64_t sampled_digest(const std::filesystem::path& path, uint64_t pieces);

}  // namespace harken
