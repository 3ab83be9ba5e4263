// The embedding lookup, in the rows of a tensor or of a packed matrix.
#include "core/recording.h"
#include "core/require.h"

namespace harken::kernels {
namespace {

// What a gather has besides its table.
struct Lookup {
  Lookup(Recorder& recorder, DType type, int64_t columns, const Tensor& rows, const Tensor& addend)
      : indices(recorder.words("indices", rows, {-1})) {
    const Shape shape{indices.elements(), columns};
    if (addend) add = recorder.rows("add", recorder.broadcast("add", addend, shape));
    out = recorder.scratch(type, shape);
  }

  [[nodiscard]] gpu::Launch in(const gpu::Value& table, int64_t first_row, int64_t rows) const {
    return {"gather",
            out.shape,
            {{"indices", indices},
             {"table", table},
             {"add", add},
             {"result", out},
             {"first_row", first_row},
             {"table_rows", rows}}};
  }

  Tensor indices, add, out;
};

}  // namespace

Tensor Program::gather(const Tensor& table, const Tensor& indices, const Tensor& add) {
  Recorder recorder(*recording_, "gather");
  const Tensor rows = recorder.rows("table", table);
  const Lookup lookup(recorder, table.type, table.columns(), indices, add);
  recorder.append(lookup.in(rows, 0, rows.rows()));
  return lookup.out;
}

Tensor Program::gather(const PackedMatrix& table, const Tensor& indices, const Tensor& add) {
  Recorder recorder(*recording_, "gather");
  check_bands(recorder.name(), table);
  require(table.rounding == Rounding::none, recorder.name(), "a rounded matrix serves only linear");
  if (table.bands.empty()) return gather(scratch(DType::f32, {0, table.columns}), indices, add);
  Lookup lookup(recorder, DType::f32, table.columns, indices, add);
  int64_t first_row = 0;
  for (const auto& band : table.bands) {
    recorder.append(lookup.in(band, first_row, band->format().rows));
    first_row += band->format().rows;
    lookup.add = lookup.out;
  }
  return lookup.out;
}

}  // namespace harken::kernels
