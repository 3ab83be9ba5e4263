#include "models/whisper/files/synthetic.h"

#include "checkpoint/random.h"
#include "models/whisper/files/stored.h"
#include "models/whisper/files/vocabulary.h"

namespace harken::whisper {
namespace {

std::vector<std::string> stand_in_pieces(int count) {
  std::vector<std::string> pieces = byte_tokens();
  for (int word = 0; std::ssize(pieces) < count; ++word) {
    std::string& piece = pieces.emplace_back(" ");
    for (int rest = word; rest >= 0; rest = rest / 26 - 1)
      piece += static_cast<char>('a' + rest % 26);
  }
  return pieces;
}

}  // namespace

std::unique_ptr<Checkpoint> synthetic_checkpoint(ModelConfig shape) {
  shape.synthetic = true;
  shape.stored = kernels::WeightFormat::f16;
  std::vector<std::string> pieces = stand_in_pieces(text_token_count(shape.vocabulary));
  auto tensors = checkpoint::random_tensors(shape.width, shape.hidden);
  return described(describe({.shape = std::move(shape),
                             .pieces = std::move(pieces),
                             .suppressed = std::vector<int>()}),
                   std::move(tensors));
}

}  // namespace harken::whisper
