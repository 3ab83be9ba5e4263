# Highway is used as headers alone: each file in tiers/ compiles simd/ for one instruction set.
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(tiers ssse3 avx2 avx_vnni avx512 avx512_vnni amx)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  set(tiers neon neon_dot)
  if(NOT APPLE)
    set_property(SOURCE tiers/neon_dot.cpp PROPERTY COMPILE_OPTIONS -march=armv8.2-a+dotprod)
  endif()
else()
  message(STATUS "The CPU back end needs x86-64 or AArch64; leaving it out")
  return()
endif()
list(TRANSFORM tiers REPLACE "(.+)" "tiers/\\1.cpp")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
harken_backend(cpu ${sources} ${tiers})
target_include_directories(harken_cpu SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})
# fma_repeat rounds its product, and the vector code says where it wants a fused multiply-add.
target_compile_options(harken_cpu PRIVATE -ffp-contract=off -ftree-vectorize
                       $<$<BOOL:${MINGW}>:-Wa,-muse-unaligned-vector-move>)
