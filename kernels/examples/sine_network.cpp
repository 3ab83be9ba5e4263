// A two-layer perceptron that computes sin(x), run on any device: sine_network [DEVICE]
//
// A steep GELU is a hinge. With a hinge at each knot, weighted by the curve's change of slope
// there, the network draws straight lines between the knots.
#include <cmath>
#include <iostream>
#include <vector>

#include "harken/kernels/ops.h"

using namespace harken::kernels;

constexpr int hinges = 256;
constexpr float spacing = 0.025F;
constexpr float steepness = 400;

PackedMatrix pack(const Device& device, const std::vector<float>& weights, int64_t outputs) {
  const HostMatrix matrix{.rows = outputs,
                          .columns = std::ssize(weights) / outputs,
                          .data = std::as_bytes(std::span(weights))};
  return device.pack(matrix, WeightFormat::f32);
}

int main(int argc, char** argv) try {
  const Device device(argc > 1 ? argv[1] : "auto");
  Ops ops(device);

  std::vector<float> biases(hinges);
  std::vector<float> bends(hinges);
  for (int i = 0; i < hinges; ++i) {
    const float knot = static_cast<float>(i) * spacing;
    biases[i] = -steepness * knot;
    bends[i] = (i == 0 ? 1 : -std::sin(knot) * spacing) / steepness;
  }
  const PackedMatrix up = pack(device, std::vector<float>(hinges, steepness), hinges);
  const PackedMatrix down = pack(device, bends, 1);

  // Record once, compile once, then run for each batch of inputs.
  constexpr int batch = 100;
  const Tensor x = device.allocate(DType::f32, {batch, 1});
  const Tensor y = device.allocate(DType::f32, {batch, 1});
  Program program;
  const Tensor hidden = program.linear(x, up, {.bias = ops.upload(biases, {hinges}), .gelu = true});
  program.linear(hidden, down, {.out = y});
  const Executable network = device.compile(program);

  Queue queue = device.queue();
  bool close = true;
  for (const float start : {0.0F, 1.5F, 3.0F, 4.5F}) {
    std::vector<float> inputs(batch);
    std::vector<float> outputs(batch);
    for (int i = 0; i < batch; ++i) inputs[i] = start + (0.015F * static_cast<float>(i));
    queue.write(x, std::as_bytes(std::span(inputs)));
    queue.run(network);
    queue.read(y, std::as_writable_bytes(std::span(outputs)));
    std::cout << "sin(" << start << ") = " << outputs[0] << '\n';
    for (int i = 0; i < batch; ++i)
      close = close && std::abs(outputs[i] - std::sin(inputs[i])) < 0.01F;
  }
  std::cout << device.info().name << (close ? " is" : " is not") << " within 0.01 of std::sin\n";
  return close ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
