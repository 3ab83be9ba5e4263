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
      samples_(device_, max_batch),
      slots_(device_.allocate(kernels::DType::i32, {max_batch})),
      queue_(device_.queue()) {
  // The largest goes first: the others then fit its arena, and a lack of memory shows at once.
  program(batch_for(max_batch), false);
}

int Encoder::batch_for(int waiting, int passes) const {
  const auto each =
      static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(waiting, max_batch_))));
  return each == 0 ? 0 : each * std::min(waiting / each, passes);
}

kernels::Program Encoder::record(int batch, bool folded) const {
  kernels::Program p(weights_.activation);
  const kernels::Tensor mel = p.log_spectrum(samples_.rows.slice(0, 0, batch), weights_.spectrum);
  p.remember(folded ? memory_.folded : memory_.usual, encode(p, weights_, mel),
             slots_.slice(0, 0, batch));
  return p;
}

const kernels::Executable& Encoder::program(int batch, bool folded) {
  kernels::Executable& executable = programs_[{batch, folded}];
  if (!executable) executable = device_.compile(record(batch, folded), {.arena = &arena_});
  return executable;
}

Encoder::Samples::Samples(const kernels::Device& device, int clips)
    : rows(device.allocate(kernels::DType::f32, {clips, clip_samples})),
      filled(clips, clip_samples) {}

void Encoder::Samples::write(kernels::Queue& queue, std::span<const Clip> clips) {
  for (size_t i = 0; i < clips.size(); ++i) {
    const std::span<const float> samples = clips[i].samples;
    const kernels::Tensor row = rows.select(0, static_cast<int64_t>(i));
    if (!samples.empty()) queue.write(row, std::as_bytes(samples));
    if (filled[i] > samples.size()) {
      const std::vector<float> zeros(filled[i] - samples.size());
      queue.write(row.slice(0, std::ssize(samples), std::ssize(zeros)),
                  std::as_bytes(std::span(zeros)));
    }
    filled[i] = samples.size();
  }
}

// Leaves the clips in samples_ once the pass under way is over.
void Encoder::send_ahead(std::span<const Clip> clips) {
  if (!inbox_) {
    Samples samples(device_, max_batch_);
    kernels::Program take;
    take.copy(samples.rows, samples_.rows);
    inbox_.emplace(Inbox{std::move(samples), device_.compile(take), device_.queue()});
  }
  inbox_->samples.write(inbox_->queue, clips);
  inbox_->queue.finish();
  queue_.run(inbox_->take);
  queue_.finish();
  samples_.filled = inbox_->samples.filled;
}

void Encoder::start_pass(std::span<const Clip> clips) {
  const bool folded = memory_.folded && std::ranges::all_of(clips, &Clip::greedy);
  std::vector<int32_t> slots;
  for (const Clip& clip : clips) {
    slots.push_back(clip.slot);
    memory_.slots[clip.slot] = {.usual = !folded, .folded = folded};
  }
  queue_.write(slots_, std::as_bytes(std::span(slots)));
  runtime::run_stage(queue_, program(static_cast<int>(clips.size()), folded), profile_, "encode");
}

void Encoder::run(std::span<const Clip> clips) {
  for (size_t done = 0; done < clips.size();) {
    const auto pass = clips.subspan(done, batch_for(static_cast<int>(clips.size() - done)));
    done == 0 ? samples_.write(queue_, pass) : send_ahead(pass);
    start_pass(pass);
    done += pass.size();
  }
  queue_.finish();
}

}  // namespace harken::whisper
