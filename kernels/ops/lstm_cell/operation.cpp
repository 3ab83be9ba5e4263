// What an LSTM does after its products.
#include "core/recording.h"
#include "core/require.h"

namespace harken::kernels {

void Program::lstm_cell(const Tensor& gates, const Tensor& cell, const Tensor& hidden) {
  Recorder recorder(*recording_, "lstm_cell");
  const Tensor state = recorder.floats("cell", cell);
  // The back ends' wide loads need each gate to start at a multiple of 8.
  require(cell.columns() % 8 == 0, recorder.name(), "cell must be a multiple of 8 wide, not {}",
          cell.columns());
  recorder.check_shape("cell", cell, {-1, -1});
  recorder.check_shape("gates", recorder.floats("gates", gates), {cell.rows(), 4 * cell.columns()});
  recorder.check_shape("hidden", recorder.floats("hidden", hidden), cell.sizes());
  recorder.check_output("cell", cell, {gates, hidden});
  recorder.check_output("hidden", hidden, {gates});
  recorder.append(gpu::Launch("lstm_cell", state.shape,
                              {{"gates", recorder.floats("gates", gates)},
                               {"cell", state},
                               {"hidden", recorder.floats("hidden", hidden)},
                               {"width", cell.columns()},
                               {"logistic", Activation::sigmoid}}));
}

}  // namespace harken::kernels
