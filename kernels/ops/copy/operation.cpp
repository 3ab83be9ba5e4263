// Copies: of a whole tensor, of its slices to places that an index tensor names, and into panels.
#include "core/layout.h"
#include "core/recording.h"
#include "core/require.h"

namespace harken::kernels {
namespace {

gpu::Launch scatter_pairs(const Tensor& indices, const Tensor& from, const Tensor& to,
                          const Tensor& second_from, const Tensor& second_to) {
  return {"scatter",
          from.shape,
          {{"indices", indices},
           {"from", from},
           {"to", to},
           {"second_from", second_from},
           {"second_to", second_to}}};
}

Tensor rows_outermost(const Tensor& matrix) {
  return matrix.reshaped({matrix.rows(), 1, 1, matrix.columns()});
}

// Some tiles along one axis, and how much of each is in use.
struct Stretch {
  int64_t first, tiles, size;
};

// The tiles that `count` elements fill, and then the one that they end in.
std::array<Stretch, 2> stretches(int64_t count, int64_t tile) {
  return {{{0, count / tile, tile}, {count / tile, 1, count % tile}}};
}

void fill_tiles(Recorder& recorder, const Tensor& matrix, const Tensor& tiles) {
  for (const Stretch& down : stretches(matrix.rows(), tiles.rows())) {
    for (const Stretch& across : stretches(matrix.columns(), tiles.columns())) {
      Tensor from = matrix.slice(0, down.first * tiles.rows(), down.tiles * down.size)
                        .slice(1, across.first * tiles.columns(), across.tiles * across.size);
      if (from.elements() == 0) continue;
      from = from.reshaped({down.tiles, down.size, across.tiles, across.size}).transposed(1, 2);
      Tensor to = tiles.slice(0, down.first, down.tiles).slice(1, across.first, across.tiles);
      to = to.slice(2, 0, down.size).slice(3, 0, across.size);
      // Neighbouring threads write neighbouring addresses.
      recorder.append(to.strides[3] == 1 ? copying(from, to)
                                         : copying(from.transposed(), to.transposed()));
    }
  }
}

}  // namespace

gpu::Launch copying(Tensor from, Tensor to) {
  // Dense tensors are copied as one row, so that their width does not limit the loads.
  if (from.is_dense() && to.is_dense()) {
    from = from.reshaped({from.elements()});
    to = to.reshaped({to.elements()});
  }
  return {"copy", to.shape, {{"from", from}, {"to", to}}};
}

gpu::Launch scattering(const Tensor& from, const Tensor& indices, const Tensor& to) {
  return scatter_pairs(indices, from, to, {}, {});
}

gpu::Launch portable(const CacheWrite& op) {
  return scatter_pairs(op.cells, rows_outermost(op.k), rows_outermost(op.cache.keys),
                       rows_outermost(op.v), rows_outermost(op.cache.values));
}

void Program::copy(const Tensor& from, const Tensor& to) {
  Recorder recorder(*recording_, "copy");
  const Tensor target = recorder.floats("to", to);
  const Tensor source = recorder.broadcast("from", from, to.sizes());
  if (same_view(from, to)) return;
  recorder.check_output("to", to, {from});
  recorder.append(copying(source, target));
}

void Program::scatter(const Tensor& rows, const Tensor& indices, const Tensor& table) {
  Recorder recorder(*recording_, "scatter");
  const Tensor from = recorder.rows("rows", rows);
  const Tensor to = recorder.floats("table", table);
  recorder.check_shape("table", to, {-1, from.columns()});
  recorder.check_output("table", to, {rows, indices});
  if (from.elements() == 0) return;
  recorder.append(scattering(
      rows_outermost(from), recorder.words("indices", indices, {from.rows()}), rows_outermost(to)));
}

void Program::pack(const Tensor& from, const PackedMatrix& to) {
  Recorder recorder(*recording_, "pack");
  check_bands(recorder.name(), to);
  require(!traits_of(to.format).quantised, recorder.name(),
          "a program cannot make {}; Device::pack quantises", traits_of(to.format).name);
  const Tensor source = recorder.floats("from", from);
  recorder.check_shape("from", source, {to.rows, to.columns});
  int64_t first = 0;
  for (const auto& band : to.bands) {
    const int64_t rows = band->format().rows;
    // The view shares the band's ownership, which keeps it alive and tells whose it is.
    Tensor tiles = band->tiles();
    tiles.buffer = std::shared_ptr<Buffer>(band, tiles.buffer.get());
    fill_tiles(recorder, source.reshaped({to.rows, to.columns}).slice(0, first, rows), tiles);
    first += rows;
  }
}

}  // namespace harken::kernels
