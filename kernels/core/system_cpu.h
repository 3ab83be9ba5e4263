// The operating system, as far as only the CPU back end needs it.
#pragma once

#include <cstddef>

namespace harken::kernels {

inline constexpr size_t huge_page_bytes = size_t{2} << 20;

// A hint for the whole huge pages inside this range, which then fault in faster and miss the TLB
// less. Give it only for memory that will all be used: one touch makes a whole page resident.
void prefer_huge_pages(void* start, size_t bytes);

// Asks Linux to keep AMX's registers for this process. Other systems are taken to refuse.
bool may_use_tile_registers();

bool has_arm_dot_product();

}  // namespace harken::kernels
