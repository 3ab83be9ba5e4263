#include "models/whisper/network/encoder.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "models/whisper/network/network.h"

namespace harken::whisper {

Encoder::Encoder(kernels::Device device, const NetworkWeights& weights, AudioMemory& memory,
                 int max_batch, runtime::Profile* profile)
    : device_(std::move(device)),
      weights_(weights),
      memory_(memory),
      max_batch_(max_batch),
      profile_(profile),
      samples_(device_.allocate(kernels::DType::f32, {max_batch, clip_samples})),
      slots_(device_.allocate(kernels::DType::i32, {max_batch})),
      filled_(max_batch, clip_samples),
      queue_(device_.queue()) {
  // The largest goes first: the others then fit its arena, and a lack of memory shows at once.
  program(batch_for(max_batch), false);
}

int Encoder::batch_for(int waiting) const {
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(waiting, max_batch_))));
}

kernels::Program Encoder::record(int batch, bool folded) const {
  kernels::Program p(weights_.activation);
  const kernels::Tensor mel = p.log_spectrum(samples_.slice(0, 0, batch), weights_.spectrum);
  p.remember(folded ? memory_.folded : memory_.usual, encode(p, weights_, mel),
             slots_.slice(0, 0, batch));
  return p;
}

const kernels::Executable& Encoder::program(int batch, bool folded) {
  kernels::Executable& executable = programs_[{batch, folded}];
  if (!executable) executable = device_.compile(record(batch, folded), {.arena = &arena_});
  return executable;
}

void Encoder::run(std::span<const Clip> clips) {
  const bool folded = memory_.folded && std::ranges::all_of(clips, &Clip::greedy);
  std::vector<int32_t> slots;
  for (size_t i = 0; i < clips.size(); ++i) {
    const std::span<const float> samples = clips[i].samples;
    const kernels::Tensor row = samples_.select(0, static_cast<int64_t>(i));
    if (!samples.empty()) queue_.write(row, std::as_bytes(samples));
    if (filled_[i] > samples.size()) {
      const std::vector<float> zeros(filled_[i] - samples.size());
      queue_.write(row.slice(0, std::ssize(samples), std::ssize(zeros)),
                   std::as_bytes(std::span(zeros)));
    }
    filled_[i] = samples.size();
    slots.push_back(clips[i].slot);
    memory_.slots[clips[i].slot] = {.usual = !folded, .folded = folded};
  }
  queue_.write(slots_, std::as_bytes(std::span(slots)));
  runtime::run_stage(queue_, program(static_cast<int>(clips.size()), folded), profile_, "encode");
  queue_.finish();
}

}  // namespace harken::whisper
