// Builds only where the compiler accepts the half arithmetic that matmul_tiled.cl uses.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half Half4 __attribute__((ext_vector_type(4)));

KERNEL half_probe(global Half4* x, float scale) { x[0] += (half)scale * x[1]; }
