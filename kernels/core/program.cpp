// Program's methods, but for products and attention.
#include "harken/kernels/program.h"

#include <limits>

#include "core/layout.h"
#include "core/recording.h"
#include "core/require.h"

namespace harken::kernels {
namespace {

Tensor pattern_for(const Recorder& recorder, const char* role, const Tensor& pattern,
                   const Tensor& x) {
  Tensor checked = recorder.floats(role, pattern);
  if (checked.elements() == 0 && x.elements() != 0) {
    refuse(recorder.name(), "{}, {}, is empty", role, describe(pattern));
  }
  return checked;
}

Tensor dense_f32(Recorder& recorder, const char* role, const Tensor& tensor, const Shape& shape) {
  check_view(recorder.name(), role, tensor);
  recorder.check_shape(role, tensor, shape);
  return recorder.dense(role, tensor, DType::f32);
}

// A gather that has everything but its table.
Gather gather_into(Recorder& recorder, DType type, int64_t columns, const Tensor& indices,
                   const Tensor& add) {
  Gather gather{.indices = recorder.words("indices", indices, {-1})};
  const Shape shape{indices.elements(), columns};
  if (add) gather.add = recorder.rows("add", recorder.broadcast("add", add, shape));
  gather.out = recorder.scratch(type, shape);
  return gather;
}

}  // namespace

Program::Program(DType activation) : recording_(std::make_unique<Recording>()) {
  require(activation != DType::i32, "program", "activations must be f32 or f16, not i32");
  recording_->activation = activation;
}

Program::Program(Program&&) noexcept = default;
Program& Program::operator=(Program&&) noexcept = default;
Program::~Program() = default;

Tensor Program::scratch(DType type, const Shape& shape) {
  return Recorder(*recording_, "scratch").scratch(type, shape);
}

void Program::copy(const Tensor& from, const Tensor& to) {
  Recorder recorder(*recording_, "copy");
  Copy copy{.to = recorder.floats("to", to)};
  copy.from = recorder.broadcast("from", from, to.sizes());
  if (same_view(from, to)) return;
  recorder.check_output("to", to, {from});
  recorder.append(std::move(copy));
}

void Program::add_repeat(const Tensor& x, const Tensor& pattern, const AddRepeatOptions& options) {
  Recorder recorder(*recording_, "add_repeat");
  AddRepeat sum{.x = recorder.floats("x", x),
                .pattern = pattern_for(recorder, "pattern", pattern, x),
                .scale = options.scale,
                .gelu = options.gelu};
  if (options.residual) sum.residual = recorder.broadcast("residual", options.residual, x.sizes());
  recorder.check_output("x", x, {pattern, options.residual});
  recorder.append(std::move(sum));
}

void Program::fma_repeat(const Tensor& x, const Tensor& mul, const Tensor& add) {
  Recorder recorder(*recording_, "fma_repeat");
  FmaRepeat fma{.x = recorder.floats("x", x),
                .mul = pattern_for(recorder, "mul", mul, x),
                .add = pattern_for(recorder, "add", add, x)};
  recorder.check_output("x", x, {mul, add});
  recorder.append(std::move(fma));
}

Tensor Program::log_spectrum(const Tensor& samples, const Spectrum& spectrum) {
  Recorder recorder(*recording_, "log_spectrum");
  LogSpectrum front{.samples = dense_f32(recorder, "samples", samples, {-1, -1}),
                    .spectrum = spectrum};
  front.spectrum.taper = dense_f32(recorder, "taper", spectrum.taper, {-1});
  const int64_t length = spectrum.taper.columns();
  require(length > 0 && length <= 512 && length % 2 == 0, recorder.name(),
          "the taper's length must be even and 2 to 512, not {}", length);
  front.spectrum.filters = dense_f32(recorder, "filters", spectrum.filters, {-1, (length / 2) + 1});
  require(spectrum.hop > 0, recorder.name(), "hop must be positive, not {}", spectrum.hop);
  require(spectrum.floor > 0, recorder.name(), "floor must be positive, not {}", spectrum.floor);
  const int64_t frames = samples.columns() / spectrum.hop;
  require(frames == 0 || samples.columns() > length / 2, recorder.name(),
          "{} samples are too few to reflect under a taper of {}", samples.columns(), length);
  front.out = recorder.scratch(DType::f32, {samples.rows(), frames, spectrum.filters.rows()});
  recorder.append(front);
  return front.out;
}

Tensor Program::unfold(const Tensor& x, int taps, int stride) {
  Recorder recorder(*recording_, "unfold");
  require(taps > 0 && taps % 2 == 1, recorder.name(), "taps must be odd, not {}", taps);
  require(stride > 0, recorder.name(), "stride must be positive, not {}", stride);
  Unfold unfold{.x = recorder.dense("x", x, x.type), .taps = taps, .stride = stride};
  recorder.check_shape("x", x, {-1, -1, -1});
  dense_bytes(recorder.name(), x.type, {taps, x.columns()});
  unfold.out = recorder.scratch(recorder.activation(),
                                {x.shape[1], (x.rows() + stride - 1) / stride, taps * x.columns()});
  recorder.append(unfold);
  return unfold.out;
}

Tensor Program::layer_norm(const Tensor& x, const Norm& norm) {
  Recorder recorder(*recording_, "layer_norm");
  require(norm.epsilon >= 0, recorder.name(), "epsilon must not be negative: {}", norm.epsilon);
  LayerNorm operation{.x = recorder.rows("x", x),
                      .norm = {.gain = dense_f32(recorder, "gain", norm.gain, {x.columns()}),
                               .bias = dense_f32(recorder, "bias", norm.bias, {x.columns()}),
                               .epsilon = norm.epsilon}};
  operation.out = recorder.scratch(recorder.activation(), operation.x.sizes());
  recorder.append(operation);
  return operation.out.reshaped(x.sizes());
}

Tensor Program::gather(const Tensor& table, const Tensor& indices, const Tensor& add) {
  Recorder recorder(*recording_, "gather");
  const Tensor rows = recorder.rows("table", table);
  Gather gather = gather_into(recorder, table.type, table.columns(), indices, add);
  gather.table = rows;
  recorder.append(gather);
  return gather.out;
}

Tensor Program::gather(const PackedMatrix& table, const Tensor& indices, const Tensor& add) {
  Recorder recorder(*recording_, "gather");
  check_bands(recorder.name(), table);
  if (table.bands.empty()) return gather(scratch(DType::f32, {0, table.columns}), indices, add);
  Gather part = gather_into(recorder, DType::f32, table.columns, indices, add);
  for (const auto& band : table.bands) {
    part.weights = band;
    recorder.append(part);
    part.first_row += band->format().rows;
    part.add = part.out;
  }
  return part.out;
}

void Program::pick(const Tensor& scores, const Tensor& rules, const Tensor& masks, int k,
                   const Tensor& out) {
  Recorder recorder(*recording_, "pick");
  require(k >= 1 && k <= max_picks, recorder.name(), "k must be 1 to {}, not {}", max_picks, k);
  Pick pick{.scores = recorder.rows("scores", scores), .k = k};
  if (scores.type != DType::f32 || scores.columns() == 0 ||
      scores.columns() > std::numeric_limits<int32_t>::max()) {
    refuse(recorder.name(), "scores must be f32 with 1 to 2^31 - 1 columns, not {}",
           describe(scores));
  }
  pick.rules = recorder.words("rules", rules, {pick.scores.rows(), pick_rule_words});
  pick.masks = recorder.words("masks", masks, {-1, (scores.columns() + 31) / 32});
  pick.out = recorder.words("out", out, {pick.scores.rows(), pick_result_words(k)});
  recorder.check_output("out", out, {scores, rules, masks});
  recorder.append(std::move(pick));
}

}  // namespace harken::kernels
