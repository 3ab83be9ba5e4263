// Names the files that people mistake for ones that we read.
#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace harken::checkpoint {

// Throws ErrorCode::bad_model, with the remedy, if `bytes` are of a kind that it recognises.
void refuse_foreign(std::span<const std::byte> bytes, const std::string& source);

// `decode_text`, with failures that name the file.
std::string saved_text(std::span<const std::byte> bytes, const std::string& source);

// Both of these, in turn.
std::string json_text(std::span<const std::byte> bytes, const std::string& source);

}  // namespace harken::checkpoint
