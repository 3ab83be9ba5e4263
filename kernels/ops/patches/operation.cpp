// im2col along two axes, which turns a convolution into a product.
#include "core/layout.h"
#include "core/recording.h"
#include "core/require.h"

namespace harken::kernels {

Tensor Program::patches(const Tensor& x, const Patches& shape) {
  Recorder recorder(*recording_, "patches");
  require(shape.tall > 0 && shape.tall % 2 == 1, recorder.name(), "tall must be odd, not {}",
          shape.tall);
  require(shape.wide > 0 && shape.down > 0 && shape.across > 0 && shape.dilation > 0,
          recorder.name(), "wide, down, across and dilation must be positive");
  const Tensor input = recorder.floats("x", x);
  const auto [clips, height, width, channels] = x.shape;
  dense_bytes(recorder.name(), x.type, {shape.tall, shape.wide, channels});
  const int64_t rows = ceil_div(height, shape.down), places = ceil_div(width, shape.across);
  const int64_t taps = int64_t{shape.tall} * shape.wide;
  Tensor out = recorder.scratch(recorder.activation(), {clips, rows, places, taps * channels});
  const Tensor by_tap = out.reshaped({clips * rows, places, taps, channels});
  recorder.append(gpu::Launch("patches", by_tap.shape,
                              {{"x", input},
                               {"result", by_tap},
                               {"height", height},
                               {"width", width},
                               {"made_rows", rows},
                               {"tall", shape.tall},
                               {"wide", shape.wide},
                               {"left", shape.left},
                               {"down", shape.down},
                               {"stride", shape.across},
                               {"dilation", shape.dilation}}));
  return out;
}

}  // namespace harken::kernels
