#include "models/whisper/network/network.h"

namespace harken::whisper {
namespace {

using kernels::Program;
using kernels::Tensor;

Tensor project(Program& p, const Tensor& x, const Linear& w) {
  return p.linear(x, w.weight, {.bias = w.bias});
}

// The residual stream is updated in place. It is usually f32, since real models add small terms to
// values of several hundred.
void add_projection(Program& p, const Tensor& stream, const Tensor& x, const Linear& w) {
  p.linear(x, w.weight, {.bias = w.bias, .add = stream, .out = stream});
}

struct Projections {
  Tensor q, k, v;
};

Projections project_qkv(Program& p, const Tensor& x, const SelfAttentionWeights& w) {
  const Tensor all = project(p, p.layer_norm(x, w.norm), w.qkv);
  const int64_t width = x.columns();
  return {all.slice(-1, 0, width), all.slice(-1, width, width), all.slice(-1, 2 * width, width)};
}

void add_mlp(Program& p, const Tensor& x, const MlpWeights& w) {
  const Tensor hidden =
      p.linear(p.layer_norm(x, w.norm), w.up.weight, {.bias = w.up.bias, .gelu = true});
  add_projection(p, x, hidden, w.down);
}

Tensor convolve(Program& p, const Tensor& x, const Linear& w, int stride, kernels::DType type,
                const Tensor& add = {}) {
  return p.linear(p.unfold(x, 3, stride), w.weight,
                  {.bias = w.bias, .gelu = true, .add = add, .type = type});
}

}  // namespace

Tensor encode(Program& p, const NetworkWeights& w, const Tensor& mel) {
  const Tensor features = convolve(p, mel, w.convolution1, 1, w.activation);
  const Tensor x = convolve(p, features, w.convolution2, 2, w.encoder_stream, w.audio_positions);
  for (const EncoderLayer& layer : w.encoder) {
    const auto [q, k, v] = project_qkv(p, x, layer.attention);
    add_projection(p, x, p.attention(q, k, v), layer.attention.out);
    add_mlp(p, x, layer.mlp);
  }
  return p.layer_norm(x, w.encoder_norm);
}

Tensor decode(Program& p, const NetworkWeights& w, const DecoderState& state, const TokenRows& rows,
              const QueryTap& tap) {
  Tensor x =
      p.gather(w.embedding, rows.tokens, p.gather(w.token_positions, rows.history.positions));
  for (int i = 0; i < w.config.decoder_layers; ++i) {
    const DecoderLayer& layer = w.decoder[i];
    const auto [q, k, v] = project_qkv(p, x, layer.attention);
    p.cache_write(state.text[i], k, v, rows.cells);
    add_projection(p, x, p.self_attention(q, state.text[i], rows.history), layer.attention.out);

    const Tensor queries = project(p, p.layer_norm(x, layer.cross.norm), layer.cross.query);
    if (tap && !tap(i, queries)) break;
    const Tensor heard = p.cross_attention(queries, state.audio, i, rows.slots, rows.run);
    add_projection(p, x, heard, layer.cross.out);
    add_mlp(p, x, layer.mlp);
  }
  return x;
}

void score(Program& p, const NetworkWeights& w, const Tensor& hidden, const Tensor& out) {
  p.linear(p.layer_norm(hidden, w.decoder_norm), w.embedding, {.out = out});
}

}  // namespace harken::whisper
