// layer_norm and log_spectrum.
#include <cmath>
#include <numbers>

#include "core/require.h"
#include "tests/table.h"

namespace harken::kernels::testing {
namespace {

struct Rows {
  Shape shape;
  Layout layout;
  Range range;
  float outlier = 0;
};

void normalise(Rig& rig, const Rows& rows) {
  const int64_t width = rows.shape.back();
  const Tensor x = rig.input(rows.shape, rows.layout, rows.range);
  if (rows.outlier != 0) rig.fill(x.select(-1, width / 3), rows.outlier);
  const Norm norm{.gain = rig.input({width}, {.offset = rows.layout.offset}, {0.5F, 1}),
                  .bias = rig.input({width}, {.offset = rows.layout.offset})};
  // The mean's rounding counts in proportion to how far it lies from zero.
  const double scale = 2 + (rows.range.mean == 0 ? 0 : rows.range.mean / rows.range.spread);
  rig.expect_result(rig.program.layer_norm(x, norm), {scale, width});
}

void add_norm_cases(Table& table) {
  const auto add = [&](const char* name, const Rows& rows) {
    for (const DType type : {f32, f16}) {
      table.add({"layer_norm", fmt::format("{}_to_{}", name, name_of(type)),
                 [=](Rig& rig) { normalise(rig, rows); }, type});
    }
  };
  add("one_column", {{3, 1}});
  add("no_rows", {{0, 8}});
  add("primes", {{7, 131}, ragged});
  add("f16_odd", {{2, 3, 37}, half_ragged});
  add("transposed", {{5, 24}, {.transposed = true}});
  add("outliers", {{9, 1280}, {}, {}, 800});
  add("f16_outliers", {{5, 384}, half, {}, 800});
  add("far_mean", {{4, 512}, {}, {1, 100}});
  add("zeros", {{2, 64}, {}, {0}});
  add("wide", {{2, 9001}});
  table.add_random("layer_norm", [](Rig& rig) {
    Random& random = rig.random;
    normalise(rig,
              {{random_size(random, 20), 8 + random_size(random, 1400)}, random_layout(random)});
  });
  if (!table.large) return;
  add("large_3000x1280", {{2, 1500, 1280}, {}, {}, 800});
  add("large_many_rows", {{70001, 64}});
}

struct Front {
  int64_t clips, samples, length;
  int hop;
  int64_t bins;
  bool triangles;  // A Hann taper and sparse filters, as for speech; else both are random.
  float guard = 0;
};

// Clips differ in loudness, and each has a silence, so that floor and range both take effect.
void analyse(Rig& rig, const Front& front) {
  const Tensor samples = rig.output({front.clips, front.samples});
  rig.fill(samples, [&](int64_t i) {
    const int64_t third = 3 * (i % front.samples) / front.samples;
    return third == 1 ? 0 : rig.random.unit() * (i < front.samples ? 1.0F : 1e-3F);
  });
  const int64_t frequencies = (front.length / 2) + 1;
  const Spectrum spectrum{.taper = rig.input({front.length}, {}, {0.4F, 0.6F}),
                          .filters = rig.input({front.bins, frequencies}, {}, {0.01F, 0.02F}),
                          .hop = front.hop,
                          .scale = 0.25F,
                          .shift = 1,
                          .guard = front.guard};
  if (front.triangles) {
    rig.fill(spectrum.taper, [&](int64_t i) {
      return 0.5F - (0.5F * std::cos(2 * std::numbers::pi_v<float> * i / front.length));
    });
    rig.fill(spectrum.filters, [&](int64_t i) {
      const int64_t bin = i / frequencies;
      const float centre = (bin + 0.5F) * frequencies / front.bins;
      return std::max(0.0F, 3 - std::abs((i % frequencies) - centre)) / 100;
    });
  }
  // A filter's amplitude may be a tenth of the frame's, to which the transform's error is relative.
  rig.expect_result(rig.program.log_spectrum(samples, spectrum), {10, front.length});
}

void add_spectrum_cases(Table& table) {
  const auto add = [&](const char* name, const Front& front) {
    table.add({"log_spectrum", name, [=](Rig& rig) { analyse(rig, front); }});
  };
  add("speech", {2, 6400, 400, 160, 80, true});
  add("guarded", {2, 3200, 512, 160, 128, true, 1e-6F});
  add("one_frame", {1, 201, 400, 160, 128, true});
  add("no_frames", {1, 100, 400, 160, 80, true});
  add("odd", {3, 1009, 26, 7, 5, false});
  add("longest", {1, 2100, 512, 300, 131, false});
  if (table.large) add("large", {2, 480000, 400, 160, 128, true});
}

}  // namespace

void add_row_cases(Table& table) {
  add_norm_cases(table);
  add_spectrum_cases(table);
}

}  // namespace harken::kernels::testing
