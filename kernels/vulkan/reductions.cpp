// The kernels in which a work-group reduces a row: norms, spectra and picks.
#include <algorithm>

#include "vulkan/kernels.h"

namespace harken::kernels::vulkan {
namespace {

constexpr uint32_t threads = 128;

}  // namespace

Launches plan(const LayerNorm& op) {
  constexpr int64_t most_kept = 4;
  Launch launch(Shader::layer_norm, threads, op.x.rows());
  launch.reads(op.x).reads(op.norm.gain).reads(op.norm.bias).writes(op.out);
  launch.constants(std::min(divide_up(op.x.columns(), 4 * int64_t{threads}), most_kept));
  launch.words(op.x.columns()).matrix(op.x).matrix(op.out);
  return {launch.words(op.norm.gain.offset, op.norm.bias.offset).real(op.norm.epsilon)};
}

Launches plan(const LogSpectrum& op) {
  const Spectrum& spectrum = op.spectrum;
  const int64_t clips = op.out.shape[1];
  Launch launch(Shader::log_spectrum, threads, clips * divide_up(op.out.rows(), 4));
  launch.reads(op.samples).reads(spectrum.taper).reads(spectrum.filters).writes(op.out);
  launch.workspace(Binding::Kind::counters, clips * sizeof(uint32_t));
  launch.words(op.samples.offset, spectrum.taper.offset, spectrum.filters.offset, op.out.offset);
  launch.words(op.samples.columns(), op.out.rows(), spectrum.taper.elements(), spectrum.hop,
               op.out.columns());
  launch.real(spectrum.floor).real(spectrum.range).real(spectrum.scale).real(spectrum.shift);
  return {Launch(launch).constants(false), launch.constants(true)};
}

Launches plan(const Pick& op) {
  constexpr int64_t own_columns = 8;
  const int64_t rows = op.out.rows();
  const int64_t chunks =
      std::max<int64_t>(divide_up(op.scores.columns(), own_columns * threads), 1);
  const auto phase = [&](bool joining) {
    Launch launch(Shader::pick, threads, joining ? rows : rows * chunks);
    launch.reads(op.scores).reads(op.rules).reads(op.masks).writes(op.out);
    launch.workspace(Binding::Kind::partials, rows * chunks * (2 + op.k) * 16);
    launch.constants(joining, own_columns);
    launch.words(op.scores.columns(), chunks, op.k).matrix(op.scores);
    return launch.words(op.rules.offset, op.masks.offset, op.out.offset);
  };
  return {phase(false), phase(true)};
}

}  // namespace harken::kernels::vulkan
