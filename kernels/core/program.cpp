// Program's methods, but for products, attention and those in ops/.
#include "harken/kernels/program.h"

#include <limits>

#include "core/layout.h"
#include "core/recording.h"
#include "core/require.h"

namespace harken::kernels {
namespace {

Tensor dense_f32(Recorder& recorder, const char* role, const Tensor& tensor, const Shape& shape) {
  check_view(recorder.name(), role, tensor);
  recorder.check_shape(role, tensor, shape);
  return recorder.dense(role, tensor, DType::f32);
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

Tensor Program::layer_norm(const Tensor& x, const Norm& norm, std::optional<DType> type) {
  Recorder recorder(*recording_, "layer_norm");
  require(norm.epsilon >= 0, recorder.name(), "epsilon must not be negative: {}", norm.epsilon);
  LayerNorm operation{.x = recorder.rows("x", x),
                      .norm = {.gain = dense_f32(recorder, "gain", norm.gain, {x.columns()}),
                               .bias = dense_f32(recorder, "bias", norm.bias, {x.columns()}),
                               .epsilon = norm.epsilon}};
  operation.out = recorder.floats(
      "the result", recorder.scratch(type.value_or(recorder.activation()), operation.x.sizes()));
  recorder.append(operation);
  return operation.out.reshaped(x.sizes());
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
