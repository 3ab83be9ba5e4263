// Shows the network's insides to the tests and scripts that compare them with transformers.
//
//   network_probe MODEL DEVICE WEIGHTS all|top SAMPLES TOKENS OUT [SAMPLES TOKENS OUT]...
//
// SAMPLES holds up to 30 s of f32 samples and TOKENS the i32 tokens to force. OUT.top gets the i32
// best token after each of them. With "all", OUT.mel [3000, bins], OUT.encoder [1500, width] and
// OUT.logits [tokens, vocabulary] get f32 values.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <numeric>

#include "models/whisper/decode/capacity.h"
#include "models/whisper/network/encoder.h"
#include "runtime/placement.h"
#include "whisper/open.h"

namespace harken::whisper {
namespace {

template <class T>
std::vector<T> load(const std::string& path) {
  std::vector<T> values(std::filesystem::file_size(path) / sizeof(T));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(values.data()), values.size() * sizeof(T));
  return values;
}

template <class T>
void save(const std::string& path, const std::vector<T>& values) {
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

void save_encoder(const kernels::Device& device, const NetworkWeights& weights,
                  std::vector<float> samples, const std::string& out) {
  using kernels::DType;
  samples.resize(clip_samples);
  const auto clip = device.upload(DType::f32, {1, clip_samples}, std::as_bytes(std::span(samples)));
  kernels::Program p(weights.activation);
  const auto mel = p.log_spectrum(clip, weights.spectrum);
  std::vector<std::pair<const char*, kernels::Tensor>> results{
      {".mel", mel}, {".encoder", encode(p, weights, mel)}};
  for (auto& [suffix, tensor] : results) {
    const auto kept = device.allocate(DType::f32, tensor.sizes());
    p.copy(tensor, kept);
    tensor = kept;
  }
  const auto executable = device.compile(p);
  auto queue = device.queue();
  queue.run(executable);
  for (const auto& [suffix, tensor] : results) {
    std::vector<float> values(tensor.elements());
    queue.read(tensor, std::as_writable_bytes(std::span(values)));
    save(out + suffix, values);
  }
}

kernels::WeightFormat parse_format(const std::string& name) {
  using enum kernels::WeightFormat;
  for (const auto format : {f32, f16, int8, int4}) {
    if (name == runtime::format_name(format)) return format;
  }
  throw Error(ErrorCode::invalid_argument, "unknown weights: " + name);
}

void probe(const std::vector<std::string>& args) {
  const kernels::Device device(args[1]);
  const auto weights = load_weights(*open_checkpoint(args[0]), device, parse_format(args[2]));
  const bool everything = args[3] == "all";
  AudioMemory memory(device, memory_spec(weights, 1));
  Encoder encoder(device, weights, memory, 1);
  Decoder decoder(device, weights, memory, {text_positions, text_positions, text_positions}, {});

  for (size_t i = 4; i < args.size(); i += 3) {
    const auto samples = load<float>(args[i]);
    const auto tokens = load<int>(args[i + 1]);
    const std::string& out = args[i + 2];
    if (samples.size() > clip_samples || tokens.empty() || tokens.size() > text_positions) {
      throw Error(ErrorCode::invalid_argument, out + ": that is not one window");
    }
    const Clip clip{samples, 0};
    encoder.run({&clip, 1});

    std::vector<int> cells(tokens.size());
    std::iota(cells.begin(), cells.end(), 0);
    StepInput input;
    input.add_rows(tokens, cells, 0);
    for (const int row : cells) input.add_pick(row, {.first_end = weights.config.vocabulary}, 1);
    const StepOutput& output = decoder.step(input);
    std::vector<int> top;
    std::vector<float> logits;
    for (const int row : cells) {
      top.push_back(output.choice(row, 0).token);
      if (everything) std::ranges::copy(decoder.logits(row), std::back_inserter(logits));
    }
    save(out + ".top", top);
    if (everything) {
      save(out + ".logits", logits);
      save_encoder(device, weights, samples, out);
    }
  }
}

}  // namespace
}  // namespace harken::whisper

int main(int argc, char** argv) try {
  if (argc < 8 || (argc - 5) % 3 != 0) {
    std::cerr << "usage: network_probe MODEL DEVICE WEIGHTS all|top (SAMPLES TOKENS OUT)...\n";
    return 2;
  }
  harken::whisper::probe({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::cerr << "network_probe: " << error.what() << '\n';
  return 1;
}
