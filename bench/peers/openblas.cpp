#include <cblas.h>

#include <memory>

#include "contestant.h"

namespace harken::peers {

Contestant openblas(int threads, const Problem& problem) {
  openblas_set_num_threads(threads);
  const auto c = std::make_shared<std::vector<float>>(problem.m * problem.n);
  return {"OpenBLAS",
          [c, &problem](int times) {
            for (int i = 0; i < times; ++i) {
              cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, problem.m, problem.n,
                          problem.k, 1, problem.a.data(), problem.k, problem.b.data(), problem.n, 0,
                          c->data(), problem.n);
            }
          },
          [c] { return *c; }};
}

}  // namespace harken::peers
