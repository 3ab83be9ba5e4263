#include "base/process.h"

#include <cstdio>
#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace harken::base {

void keep_freed_memory() {
#ifdef __GLIBC__
  if (getenv("X_NOKEEP")) return;
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
#endif
}

void exit_at_once([[maybe_unused]] int status) {
#ifndef __SANITIZE_ADDRESS__
  if (getenv("X_SLOWEXIT")) return;
  std::fflush(nullptr);
  std::_Exit(status);
#endif
}

}  // namespace harken::base
