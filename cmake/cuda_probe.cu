// Compiles where nvcc accepts the host's compiler and C library.
#include <cuda.h>
#include <cuda_fp16.h>

#include <cstdint>

extern "C" __global__ void probe(__half* values, int32_t index) {
  values[index] = __float2half(rsqrtf(__half2float(values[index])));
}
