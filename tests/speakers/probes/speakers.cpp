// speakers_probe SEGMENTATION EMBEDDING DEVICE WEIGHTS segment|embed INPUT OUTPUT
// Runs one of the speaker networks on the f32 windows or clips in INPUT, and writes its results.
#include <fstream>
#include <iostream>

#include "base/files.h"
#include "harken/option_table.h"
#include "models/speakers/model.h"
#include "runtime/placement.h"

namespace {

using namespace harken;

void run(const std::vector<std::string>& arguments) {
  EngineOptions options{.device = arguments.at(2)};
  options::set(find(options::table(options), "weights"), arguments.at(3));
  const auto model = speakers::load(
      {arguments.at(0), arguments.at(1)}, runtime::open_devices(options).front(),
      {.format = runtime::format_of(options.weights).value_or(kernels::WeightFormat::f32),
       .spare_bytes = [] { return SIZE_MAX; }});
  const base::MappedFile input(arguments.at(5));
  std::vector<float> samples(arguments.at(4) == "segment" ? runtime::segmentation::samples
                                                          : runtime::embedding::samples);
  const std::span bytes = std::as_writable_bytes(std::span(samples));
  std::vector<std::shared_ptr<runtime::Work>> all;
  std::vector<runtime::Work*> batch;
  for (auto rest = input.bytes(); rest.size() >= bytes.size(); rest = rest.subspan(bytes.size())) {
    std::ranges::copy(rest.first(bytes.size()), bytes.begin());
    batch.push_back(all.emplace_back(model->begin({.samples = samples})).get());
  }
  model->encode(batch);
  std::ofstream output(arguments.at(6), std::ios::binary);
  for (const runtime::Work* work : batch)
    output << base::as_text(
        std::as_bytes(std::span(static_cast<const runtime::VoiceWork*>(work)->result)));
}

}  // namespace

int main(int count, char** arguments) {
  try {
    run({arguments + 1, arguments + count});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
