// Whisper, written once: these functions append its layers to a program.
#pragma once

#include <functional>
#include <vector>

#include "models/whisper/network/weights.h"

namespace harken::whisper {

// The log-mel spectrum [clips, 3000, bins] gives [clips, 1500, width].
kernels::Tensor encode(kernels::Program& p, const NetworkWeights& w, const kernels::Tensor& mel);

// What the decoder keeps between steps.
struct DecoderState {
  kernels::Memory audio;
  std::vector<kernels::Cache> text;  // By layer.
};

// One token a row; every tensor is i32.
struct TokenRows {
  kernels::Tensor tokens;
  kernels::Tensor cells;  // Where each row's key and value go.
  kernels::Tensor slots;  // Which window each row listens to.
  kernels::CacheTable history;
  int run = 1;  // How many adjacent rows usually share a window.
};

// Sees each layer's cross-attention queries. Returning false ends the pass there.
using QueryTap = std::function<bool(int layer, const kernels::Tensor& queries)>;

// Gives each row's hidden state [rows, width], before the last norm.
kernels::Tensor decode(kernels::Program& p, const NetworkWeights& w, const DecoderState& state,
                       const TokenRows& rows, const QueryTap& tap = {});

// Writes the logits of hidden states to `out` [rows, vocabulary].
void score(kernels::Program& p, const NetworkWeights& w, const kernels::Tensor& hidden,
           const kernels::Tensor& out);

}  // namespace harken::whisper
