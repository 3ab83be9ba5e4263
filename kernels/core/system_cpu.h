// The operating system, as far as only the CPU back end needs it.
#pragma once

#include <cstddef>

namespace harken::kernels {

inline constexpr size_t huge_page_bytes = size_t{2} << 20;

// A hint for memory that starts on a huge page: it then faults in faster and misses the TLB less.
void prefer_huge_pages(void* start, size_t bytes);

bool has_arm_dot_product();

}  // namespace harken::kernels
