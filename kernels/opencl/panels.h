// Packed matrices.
//
// Rows are padded with zeros to a multiple of 32 columns and cut into chunks of 16 bytes. A panel
// holds 32 rows as [chunk][row], so that neighbouring work-items, one to a row, read neighbouring
// chunks. int8 is stored plus 128. After the panels come the scales and offsets: a pair of f32 for
// each row, or a pair of f16 for each [panel][group][row].
#pragma once

#include <memory>

#include "core/operations.h"
#include "opencl/context.h"
#include "opencl/view.h"

namespace harken::kernels::opencl {

std::shared_ptr<Panels> pack_panels(const Context& context, const HostMatrix& matrix);

Operand operand_of(const Panels& panels);

}  // namespace harken::kernels::opencl
