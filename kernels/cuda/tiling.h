// The tiled tensor-core kernels for products, and the choice among them.
#pragma once

#include <string>
#include <vector>

#include "cuda/device/parameters.h"
#include "cuda/gpu.h"

namespace harken::kernels::cuda {

struct Tile {
  const char* name;  // Of the kernel and of the variant.
  int rows, columns, threads;
  bool hopper;
  int resident;         // The most blocks on one multiprocessor, as registers allow.
  bool rounds = false;  // It has kernels for rounded operands too.

  [[nodiscard]] bool has_outboxes() const { return hopper && resident == 1; }
};

struct Tiling {
  Tile tile;
  int splits = 1;  // Of the depth; their sums are added by a second kernel.
  int cluster = 1;
  int stages = 2;
  int shared_bytes = 0;
  double cycles = 0;  // An estimate.
};

// The best way to use each tile that the device has, the quickest first. `may_split` says that the
// product has a residual, and so is likely to end in a norm, which adds splits for nothing.
// The depth of `rounded` operands is counted in pairs.
std::vector<Tiling> tilings(const Features& features, const ProductShape& shape, bool may_split,
                            bool rounded);

}  // namespace harken::kernels::cuda
