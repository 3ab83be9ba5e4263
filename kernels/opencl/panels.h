// Packed weights, as cl/prelude.cl reads them.
#pragma once

#include "gpu/panels.h"
#include "opencl/context.h"
#include "opencl/view.h"

namespace harken::kernels::opencl {

// A panel holds 32 rows, one for each work-item, in lines (chunks) of 16 bytes.
inline gpu::PanelShape panel_shape(const HostMatrix& matrix) {
  return {.height = 32,
          .columns = round_up(matrix.columns, 32),
          .line_columns = 128 / traits_of(matrix.format).bits,
          .pair_columns = matrix.group,
          .line_pairs = 1};
}

Operand operand_of(const Panels& weights);

}  // namespace harken::kernels::opencl
