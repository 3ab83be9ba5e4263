#include "cpu/tier.h"

#include "core/system.h"
#include "core/system_cpu.h"
#include "cpu/tiers/tables.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace harken::kernels::cpu {

#if defined(__x86_64__)

namespace {

bool has_avx_vnni() {
  unsigned eax = 0;
  unsigned unused = 0;
  return __get_cpuid_count(7, 1, &eax, &unused, &unused, &unused) != 0 && (eax & (1U << 4)) != 0;
}

bool has_amx() {
  constexpr unsigned bf16_tiles_and_int8 = 1U << 22 | 1U << 24 | 1U << 25;
  unsigned edx = 0;
  unsigned unused = 0;
  return __get_cpuid_count(7, 0, &unused, &unused, &unused, &edx) != 0 &&
         (edx & bf16_tiles_and_int8) == bf16_tiles_and_int8 && may_use_tile_registers();
}

}  // namespace

std::optional<Tier> best_tier() {
  // Every processor with these three also has F16C.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2") && !masked("avx2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
                      !masked("avx512");
  const bool vnni = !masked("vnni");
  if (avx512 && vnni && __builtin_cpu_supports("avx512vnni")) {
    if (!masked("amx") && has_amx())
      return Tier{"amx", avx512_floats, avx512_vnni_integers, &amx_kernels};
    return Tier{"avx512-vnni", avx512_floats, avx512_vnni_integers};
  }
  if (avx512) return Tier{"avx512", avx512_floats, avx512_integers};
  if (avx2 && vnni && has_avx_vnni()) return Tier{"avx-vnni", avx2_floats, avx_vnni_integers};
  if (avx2) return Tier{"avx2", avx2_floats, avx2_integers};
  if (__builtin_cpu_supports("ssse3")) return Tier{"ssse3", ssse3_floats, ssse3_integers};
  return std::nullopt;
}

std::string processor_name() {
  unsigned words[13] = {};
  for (unsigned leaf = 0; leaf < 3; ++leaf) {
    unsigned* part = words + 4 * leaf;
    __get_cpuid(0x80000002U + leaf, &part[0], &part[1], &part[2], &part[3]);
  }
  const std::string brand = reinterpret_cast<const char*>(words);
  const size_t first = brand.find_first_not_of(' ');
  if (first == std::string::npos) return "x86-64 processor";
  return brand.substr(first, brand.find_last_not_of(' ') + 1 - first);
}

#else

std::string processor_name() { return "AArch64 processor"; }

std::optional<Tier> best_tier() {
  if (has_arm_dot_product() && !masked("dotprod")) {
    return Tier{"neon-dotprod", neon_floats, neon_dot_integers};
  }
  return Tier{"neon", neon_floats, neon_integers};
}

#endif

}  // namespace harken::kernels::cpu
