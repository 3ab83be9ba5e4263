#include "reference/reference.h"

namespace harken::kernels::reference {

void gather(const gpu::Launch& op) {
  const Tensor &add = op.get("add"), &result = op.get("result");
  const auto* packed = std::get_if<gpu::Packed>(&op.argument("table").value);
  const int64_t rows = packed != nullptr ? (*packed)->format().rows : op.get("table").rows();
  for (int64_t r = 0; r < result.rows(); ++r) {
    const int64_t row = index_at(op.get("indices"), r) - op.get<int64_t>("first_row");
    std::vector<float> values(result.columns());
    if (row >= 0 && row < rows) {
      if (packed != nullptr) {
        host_panels(**packed).matrix.decode_row(row, values);
      } else {
        values = values_of(op.get("table").select(0, row));
      }
    }
    for (int64_t c = 0; c < result.columns(); ++c) {
      store(result, {0, 0, r, c}, double{values[c]} + load(add, {0, 0, r, c}));
    }
  }
}

}  // namespace harken::kernels::reference
