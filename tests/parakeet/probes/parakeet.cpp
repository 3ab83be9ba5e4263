// Shows Parakeet's insides to the tests that compare them with transformers.
//
//   parakeet_probe MODEL DEVICE WEIGHTS SAMPLES...
//
// Each SAMPLES holds up to 30 s of f32 samples, and all of them share one batch. Beside each, in
// f32, go .mel [frames, bins], .encoder [frames / 8, width], and .tokens [tokens, 2]: the ids and
// log-probabilities of the greedy search.
#include <cstring>
#include <iostream>

#include "models/parakeet/encoder.h"
#include "models/parakeet/search.h"
#include "runtime/placement.h"

namespace harken::parakeet {
namespace {

using kernels::DType;
using kernels::Tensor;

void save(const std::string& path, std::span<const float> values) {
  base::write_atomically(path, base::as_text(std::as_bytes(values)));
}

kernels::WeightFormat parse_format(const std::string& name) {
  using enum kernels::WeightFormat;
  for (const auto format : {f32, f16, int8}) {
    if (name == runtime::format_name(format)) return format;
  }
  throw Error(ErrorCode::invalid_argument, "unknown weights: " + name);
}

std::vector<float> greedy_tokens(const Search& search) {
  std::vector<float> pairs;
  for (const runtime::Phrase& phrase : search.heard().phrases) {
    for (const runtime::Token& token : phrase.tokens)
      pairs.insert(pairs.end(), {static_cast<float>(token.id), token.logprob});
  }
  return pairs;
}

void probe(const std::vector<std::string>& args) {
  const kernels::Device device(args[1]);
  const Weights weights =
      load_weights(open_checkpoint(args[0], args[0]), device, parse_format(args[2]));
  const auto paths = std::span(args).subspan(3);
  const auto count = static_cast<int>(paths.size());
  std::vector<std::unique_ptr<Search>> searches;
  std::vector<Clip> clips;
  int rows = 3;  // Of padding.
  for (const std::string& path : paths) {
    const base::MappedFile file(path);
    runtime::Request request{.samples = std::vector<float>(file.bytes().size() / sizeof(float)),
                             .search = {.beam_size = 1}};
    std::memcpy(request.samples.data(), file.bytes().data(), file.bytes().size());
    Search& search = *searches.emplace_back(std::make_unique<Search>(request, weights.config));
    search.slot = static_cast<int>(clips.size());
    clips.push_back({search.request.samples, search.slot});
    rows += rows_of(search.request.samples.size());
  }

  const Tensor frames =
      device.allocate(DType::f32, {count * most_frames, weights.config.predictor_width});
  Encoder encoder(device, weights, frames, rows, nullptr);
  const Tensor mel = device.allocate(DType::f32, {rows * subsampling, weights.config.mel_bins});
  const Tensor states = device.allocate(DType::f32, {rows, weights.config.width});
  encoder.upload(clips, rows);
  kernels::Queue queue = device.queue();
  queue.run(device.compile(encoder.record(rows, [&](auto& p, const auto& first, const auto& last) {
    p.copy(first, mel);
    p.copy(last, states);
  })));
  queue.finish();

  Decoder decoder(device, weights, frames, count * states_per_slot, count, nullptr);
  while (true) {
    StepInput input;
    std::vector<Search*> asking;
    for (const auto& search : searches) {
      if (!search->over() && search->ask(input, count)) asking.push_back(search.get());
    }
    if (asking.empty()) break;
    const std::vector<Answer> all = decoder.step(input);
    std::span<const Answer> answers = all;
    for (Search* search : asking) search->advance(answers);
  }

  for (int i = 0, row = 0; i < count; row += rows_of(searches[i++]->request.samples.size())) {
    const auto keep = [&](const char* suffix, const Tensor& part) {
      std::vector<float> values(part.elements());
      queue.read(part, std::as_writable_bytes(std::span(values)));
      save(paths[i] + suffix, values);
    };
    const auto samples = std::ssize(searches[i]->request.samples);
    keep(".mel", mel.slice(0, row * subsampling, samples / hop_samples));
    keep(".encoder", states.slice(0, row, frames_of(samples)));
    save(paths[i] + ".tokens", greedy_tokens(*searches[i]));
  }
}

}  // namespace
}  // namespace harken::parakeet

int main(int argc, char** argv) try {
  if (argc < 5) {
    std::cerr << "usage: parakeet_probe MODEL DEVICE WEIGHTS SAMPLES...\n";
    return 2;
  }
  harken::parakeet::probe({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::cerr << "parakeet_probe: " << error.what() << '\n';
  return 1;
}
