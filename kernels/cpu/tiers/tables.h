// What the files in this folder define. They include this first, so that the standard library is
// read before any instruction set is switched on.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "cpu/tier.h"
#include "harken/kernels/half.h"

#define HWY_COMPILE_ONLY_STATIC

namespace harken::kernels::cpu {

extern const FloatKernels ssse3_floats, avx2_floats, avx512_floats, neon_floats;
extern const IntegerKernels ssse3_integers, avx2_integers, avx_vnni_integers, avx512_integers,
    avx512_vnni_integers, neon_integers, neon_dot_integers;
extern const AmxKernels amx_kernels;

}  // namespace harken::kernels::cpu
