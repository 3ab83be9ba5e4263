#include "reference/reference.h"

namespace harken::kernels::reference {
namespace {

void assign(const Tensor& from, const Tensor& to) {
  for_each_index(to.shape, [&](const Index& at) { store(to, at, load(from, at)); });
}

// to[indices[i]] = from[i] along the first of their axes.
void assign_slices(const char* name, const Tensor& from, const Tensor& indices, const Tensor& to) {
  for (int64_t i = 0; i < from.size(0); ++i) {
    const int32_t target = index_at(indices, i);
    if (target < 0) continue;
    check_index(name, target, to.size(0));
    assign(from.select(0, i), to.select(0, target));
  }
}

}  // namespace

void copy(const gpu::Launch& op) { assign(op.get("from"), op.get("to")); }

// The second pair serves only CacheWrite, which is defined below.
void scatter(const gpu::Launch& op) {
  assign_slices("scatter", four_axes(op.get("from")), op.get("indices"), four_axes(op.get("to")));
}

void run(const CacheWrite& op) {
  assign_slices("cache_write", op.k, op.cells, op.cache.keys);
  assign_slices("cache_write", op.v, op.cells, op.cache.values);
}

}  // namespace harken::kernels::reference
