// The members of a ZIP file in memory, where they lie, through minizip.
#pragma once

#include <map>
#include <span>
#include <string>

namespace harken::checkpoint {

// Leaves out members that are compressed. Throws ErrorCode::bad_model.
std::map<std::string, std::span<const std::byte>> stored_members(std::span<const std::byte> bytes,
                                                                 const std::string& source);

}  // namespace harken::checkpoint
