// Names the files that people mistake for ones that we read.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace harken {

// Throws ErrorCode::bad_model, with the remedy, if `bytes` are of a kind that it recognises.
void refuse_foreign(std::span<const std::byte> bytes, const std::string& source);

// The same, and otherwise gives the bytes as text.
std::string_view json_text(std::span<const std::byte> bytes, const std::string& source);

}  // namespace harken
