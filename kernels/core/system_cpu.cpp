#include "core/system_cpu.h"

#include <memory>

#if defined(__linux__)
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace harken::kernels {

void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] size_t bytes) {
#if defined(__linux__)
  if (std::align(huge_page_bytes, huge_page_bytes, start, bytes) == nullptr) return;
  madvise(start, bytes / huge_page_bytes * huge_page_bytes, MADV_HUGEPAGE);
#endif
}

bool may_use_tile_registers() {
#if defined(__x86_64__) && defined(__linux__)
  constexpr int request_permission = 0x1023, tile_data = 18;  // Older headers lack their names.
  return syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
#else
  return false;
#endif
}

bool has_arm_dot_product() {
#if defined(__aarch64__) && defined(__linux__)
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#elif defined(__ARM_FEATURE_DOTPROD)
  return true;
#else
  return false;
#endif
}

}  // namespace harken::kernels
