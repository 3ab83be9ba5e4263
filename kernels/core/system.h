// The operating system, as far as the kernel library needs it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/host.h"

namespace harken::kernels {

// Whether the comma list HARKEN_MASK names `feature`, so that one device can stand in for a weaker.
bool masked(std::string_view feature);

// Physical cores that this process may use, within its affinity and its container's quota.
int available_cores();

struct HostMemory {
  size_t total = 0;
  size_t available = 0;
};
HostMemory host_memory();  // Within the container's limit.

// Small versioned, checksummed blobs under cache_folder(), written atomically. `key` holds all that
// the blob depends on. One that is missing, stale or damaged reads as nothing; a failed write is
// ignored.
std::optional<std::string> read_cached(std::string_view kind, std::string_view key);
void write_cached(std::string_view kind, std::string_view key, std::string_view blob);

}  // namespace harken::kernels
