#pragma once

namespace harken::kernels {

// Calls `loops`, compiled for AVX2 where the processor has it. Fused multiply-add is left out, so
// the results are the same bits either way. MinGW misaligns such vectors on the stack.
#if defined(__x86_64__) && !defined(_WIN32)
template <typename Loops>
[[gnu::target("avx2"), gnu::flatten]] void run_with_avx2(const Loops& loops) {
  loops();
}

template <typename Loops>
void run_wide(const Loops& loops) {
  if (__builtin_cpu_supports("avx2")) {
    run_with_avx2(loops);
  } else {
    loops();
  }
}
#else
template <typename Loops>
void run_wide(const Loops& loops) {
  loops();
}
#endif

}  // namespace harken::kernels
