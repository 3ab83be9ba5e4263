#include "gpu/launches.h"

#include <algorithm>

namespace harken::kernels::gpu {
namespace {

constexpr int least_threads = 128;

}  // namespace

Launches launches(const LayerNorm& op, const Limits& /*limits*/) {
  // Packets of four columns that a thread keeps in registers.
  const auto kept = std::min<int>(ceil_div(op.x.columns(), 4 * least_threads), 4);
  return {Launch("layer_norm", Groups{op.x.rows(), least_threads, kept},
                 {{"x", op.x},
                  {"gain", op.norm.gain},
                  {"shift", op.norm.bias},
                  {"result", op.out},
                  {"columns", op.x.columns()},
                  {"epsilon", op.norm.epsilon}})};
}

Launches launches(const LogSpectrum& op, const Limits& limits) {
  const Spectrum& spectrum = op.spectrum;
  const auto window = static_cast<int>(spectrum.taper.columns());
  // A group takes 16 frames, or as many as fit beside the room that a reduction needs.
  constexpr int reduction_bytes = 5 << 10;
  const auto floats = [&](int frames) { return ((window * 3 / 2 + 1) * frames) + window; };
  int frames = 16;
  while (frames > 4 && (floats(frames) * 4) + reduction_bytes > limits.shared_bytes) frames /= 2;
  const int64_t blocks = ceil_div(op.out.rows(), frames);
  const int threads = limits.threads >= 256 ? 256 : least_threads;
  const int64_t groups = op.samples.rows() * blocks;
  const int64_t bins = op.out.columns();
  const Workspace notes{((2 * bins) + groups) * 4};
  return {
      Launch("filter_bands", Groups{bins, least_threads},
             {{"filters", spectrum.filters}, {"bands", notes}, {"frequencies", (window / 2) + 1}}),
      Launch("log_power", Groups{groups, threads, frames, floats(frames)},
             {{"samples", op.samples},
              {"taper", spectrum.taper},
              {"filters", spectrum.filters},
              {"levels", op.out},
              {"notes", notes},
              {"sample_count", op.samples.columns()},
              {"hop", spectrum.hop},
              {"frames", op.out.rows()},
              {"window", window},
              {"bins", bins},
              {"least_power", spectrum.floor},
              {"guard", spectrum.guard}}),
      Launch("clamp_levels", Groups{groups, threads},
             {{"levels", op.out},
              {"notes", notes},
              {"first_peak", 2 * bins},
              {"elements", op.out.rows() * op.out.columns()},
              {"blocks", blocks},
              {"range", spectrum.range},
              {"scale", spectrum.scale},
              {"shift", spectrum.shift}})};
}

Launches launches(const RelativeAttention& op, const Limits& limits) {
  const int queries = limits.shared_bytes >= (24 << 10) ? 16 : 8;
  const int floats =
      ((widest_relative_head + least_threads + 1 - queries) * queries) + least_threads;
  return {
      Launch("relative_attention",
             Groups{ceil_div(op.out.rows(), queries) * op.heads, least_threads, queries, floats},
             {{"qkv", op.qkv},
              {"positions", op.positions},
              {"result", op.out},
              {"biases", op.biases},
              {"bounds", op.bounds},
              {"total_rows", op.out.rows()},
              {"width", op.out.columns()},
              {"head", op.head()},
              {"reach", op.reach()}})};
}

Launches launches(const Pick& op, const Limits& /*limits*/) {
  const int64_t rows = op.scores.rows();
  // Few rows want many groups, and many rows want few reductions. Tuned on an H100.
  const int own_columns = rows < 16 ? 8 : 16;
  const int64_t chunks = ceil_div(op.scores.columns(), own_columns * least_threads);
  const std::vector<Argument> chunk_arguments{
      {"scores", op.scores},
      {"rules", op.rules},
      {"masks", op.masks},
      {"summaries", Workspace{rows * chunks * (2 + own_columns) * 16}},
      {"stride", op.scores.strides[2]},
      {"columns", op.scores.columns()},
      {"chunks", chunks}};
  std::vector<Argument> row_arguments = chunk_arguments;
  row_arguments.push_back({"result", op.out});
  row_arguments.push_back({"k", op.k});
  static_assert(max_picks == 16, "pick.inc has it as MOST_PICKS");
  return {
      Launch("pick_chunks", Groups{rows * chunks, least_threads, own_columns, 4 * least_threads},
             chunk_arguments),
      Launch("pick_rows", Groups{rows, least_threads, own_columns}, row_arguments)};
}

}  // namespace harken::kernels::gpu
