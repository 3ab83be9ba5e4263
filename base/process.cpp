#include "base/process.h"

#include <atomic>
#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace harken::base {
namespace {

std::atomic<bool> exiting = false;

}  // namespace

void keep_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
#endif
}

void share_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_ARENA_MAX, 2);
#endif
}

void announce_exit() {
#ifndef __SANITIZE_ADDRESS__
  exiting = true;
#endif
}

bool exit_announced() { return exiting; }

}  // namespace harken::base
