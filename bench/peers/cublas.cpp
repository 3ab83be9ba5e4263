#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>

#include "contestant.h"

namespace harken::peers {
namespace {

void check(int status) {
  if (status != 0) throw std::runtime_error("cuBLAS: error " + std::to_string(status));
}

std::shared_ptr<void> to_device(const std::vector<std::byte>& bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes.size()));
  std::shared_ptr<void> owner(memory, cudaFree);
  check(cudaMemcpy(memory, bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
  return owner;
}

}  // namespace

Contestant cublas(int index, const Problem& problem, bool half) {
  check(cudaSetDevice(index));
  cublasHandle_t created = nullptr;
  check(cublasCreate(&created));
  const std::shared_ptr<cublasContext> handle(created, cublasDestroy);
  const int m = problem.m, n = problem.n, k = problem.k;
  const auto a = to_device(encode(problem.a, half));
  const auto b = to_device(encode(problem.b, half));
  const size_t result_bytes = problem.m * problem.n * (half ? 2 : 4);
  const auto c = to_device(std::vector<std::byte>(result_bytes));
  const cudaDataType type = half ? CUDA_R_16F : CUDA_R_32F;
  return {"cuBLAS",
          [=](int times) {
            const float one = 1;
            const float zero = 0;
            // cuBLAS is column-major, so it is asked for the transpose, B^T A^T.
            for (int i = 0; i < times; ++i) {
              check(cublasGemmEx(handle.get(), CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b.get(),
                                 type, n, a.get(), type, k, &zero, c.get(), type, n,
                                 CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
            }
            check(cudaDeviceSynchronize());
          },
          [=] {
            std::vector<std::byte> bytes(result_bytes);
            check(cudaMemcpy(bytes.data(), c.get(), result_bytes, cudaMemcpyDeviceToHost));
            return decode(bytes, half);
          }};
}

}  // namespace harken::peers
