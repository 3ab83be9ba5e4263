#include "gpu/self_check.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>

#include "core/planner.h"
#include "core/random_data.h"
#include "core/system.h"
#include "core/trial.h"
#include "core/tuning.h"
#include "harken/kernels/ops.h"

namespace harken::kernels {
namespace {

Program probes(const Device& device) {
  const DType type = device.info().activation;
  Program program(type);
  for (const Panels::Format& format : {Panels::Format{WeightFormat::f16, 136, 96},
                                       {WeightFormat::int8, 136, 96},
                                       {WeightFormat::int4, 136, 96, 32, true}}) {
    const PackedMatrix weights = device.pack(random_matrix(format, 1, 0), format.format);
    for (const int64_t rows : {1, 133}) {
      program.linear(program.scratch(type, {rows, format.columns}), weights,
                     {.bias = program.scratch(DType::f32, {format.rows})});
    }
  }
  for (const Rounding rounding : device.info().roundings) {
    const HostMatrix weights = random_matrix({WeightFormat::f16, 136, 96}, 1, 0);
    program.linear(program.scratch(type, {133, weights.columns}),
                   device.pack_rounded(weights, rounding));
  }
  const auto heads = [&] { return program.scratch(type, {1, 75, 2 * head_width}); };
  program.attention(heads(), heads(), heads());
  return program;
}

// A decoder step: a norm that the product after it may absorb, and both kinds of attention.
Program step_probes(const Device& device) {
  constexpr int64_t width = 2 * head_width;
  const DType type = device.info().activation;
  const Panels::Format format{WeightFormat::f16, width, width};
  const PackedMatrix weights = device.pack(random_matrix(format, 1, 0), format.format);
  const Memory memory = random_memory(device, {.slots = 2, .frames = 41, .type = type}, format, 1);
  Program program(type);
  const auto floats = [&](const Shape& shape) { return program.scratch(DType::f32, shape); };
  const Cache cache{device.allocate(type, {9, width}), device.allocate(type, {9, width})};
  const Tensor normed = program.layer_norm(floats({1, width}), {floats({width}), floats({width})});
  const Tensor q = program.linear(normed, weights);
  const Tensor zero = upload_words(device, 1, [](int64_t) { return 0; });
  program.self_attention(q, cache, {zero, zero, zero});
  program.cross_attention(q, memory, 0, zero);
  return program;
}

// The best of some scores, as many as five beams need, and their log-probabilities.
std::vector<float> picked(const Device& device) {
  constexpr int columns = 1031;
  constexpr int k = 6;
  const PickRule rule{.first_begin = 3, .first_end = columns};
  const Tensor out = device.allocate(DType::i32, {1, pick_result_words(k)});
  Program program;
  program.pick(random_tensor(device, DType::f32, {1, columns}, 1),
               device.upload(DType::i32, {1, pick_rule_words}, std::as_bytes(std::span(&rule, 1))),
               upload_words(device, ceil_div(columns, 32), [](int64_t) { return 0; })
                   .reshaped({1, ceil_div(columns, 32)}),
               k, out);
  std::array<int32_t, pick_result_words(k)> words{};
  Queue queue = device.queue();
  queue.run(device.compile(program));
  queue.read(out, std::as_writable_bytes(std::span(words)));
  std::vector<float> found(words.begin(), words.begin() + k);
  for (int i = 0; i < k; ++i) found.push_back(std::bit_cast<float>(words.at(k + i)));
  return found;
}

// Three frames of noise, through filters that each sum all of the power.
std::vector<float> spectrum(const Device& device) {
  constexpr int64_t length = 400;
  constexpr int64_t bins = 3;
  constexpr int hop = 160;
  Ops ops(device);
  std::vector<float> filters(bins * ((length / 2) + 1));
  for (size_t i = 0; i < filters.size(); ++i) filters[i] = static_cast<float>(1 + (i % 7));
  const Spectrum settings{.taper = random_tensor(device, DType::f32, {length}, 1),
                          .filters = ops.upload(filters, {bins, (length / 2) + 1}),
                          .hop = hop};
  const Tensor samples = random_tensor(device, DType::f32, {1, int64_t{3} * hop}, 2);
  return ops.download(
      ops.run([&](Program& program) { return program.log_spectrum(samples, settings); }));
}

// Two sequences that share a tile.
std::vector<float> attended(const Device& device) {
  constexpr int64_t width = widest_relative_head, first_length = 9, reach = 41;
  constexpr int64_t rows = first_length + reach;
  const auto bound = [](int64_t i) {
    const std::array<int32_t, 3> edges{0, first_length, rows};
    return edges.at((i / 2 < first_length ? 0 : 1) + (i % 2));
  };
  const DType type = device.info().activation;
  const Tensor out = device.allocate(DType::f32, {rows, width});
  Program program(type);
  program.copy(program.relative_attention(random_tensor(device, type, {rows, 3 * width}, 1),
                                          upload_words(device, 2 * rows, bound).reshaped({rows, 2}),
                                          {random_tensor(device, type, {(2 * reach) - 1, width}, 2),
                                           random_tensor(device, DType::f32, {2, width}, 3), 1}),
               out);
  Queue queue = device.queue();
  queue.run(device.compile(program));
  queue.finish();
  return Ops(device).download(out);
}

// For the operations of which Trial can make no likeness.
std::string disagreement(const Device& device, const char* name,
                         std::vector<float> (*results)(const Device&)) {
  const std::vector<float> actual = results(device);
  const std::vector<float> expected = results(Device("reference"));
  for (size_t i = 0; i < expected.size(); ++i) {
    if (std::abs(actual[i] - expected[i]) <= 0.01F) continue;
    return fmt::format("the {} kernel gave {:.6g} where {:.6g} is right", name, actual[i],
                       expected[i]);
  }
  return {};
}

std::string first_fault(const std::shared_ptr<Backend>& backend, const Program& program) {
  const std::vector<Step> steps = plan_without_memory(program.recording());
  for (size_t i = 0; i < steps.size(); ++i) {
    std::string fault = Trial::disagreement(Device(backend), tuning_unit(steps, i),
                                            backend->variants(steps[i].operation).at(0));
    if (!fault.empty()) return fault;
  }
  return {};
}

}  // namespace

std::string self_check(const std::shared_ptr<Backend>& backend, Checked scope) {
  constexpr const char* cache_kind = "checked";
  const bool whole = scope == Checked::whole_step;
  const std::string key = device_key(backend->info());
  const std::string pass = whole ? "passed all kinds" : "passed";
  if (read_cached(cache_kind, key).value_or("").starts_with(pass)) return {};
  try {
    const Device device(backend);
    std::string fault = first_fault(backend, probes(device));
    if (whole && fault.empty()) fault = first_fault(backend, step_probes(device));
    if (whole && fault.empty()) fault = disagreement(device, "pick", picked);
    if (whole && fault.empty()) fault = disagreement(device, "log_spectrum", spectrum);
    if (whole && fault.empty()) fault = disagreement(device, "relative_attention", attended);
    if (!fault.empty()) return fault;
  } catch (const Error& error) {
    return error.what();
  }
  write_cached(cache_kind, key, pass);
  return {};
}

std::shared_ptr<Backend> open_checked(const NextTier& next_tier, Checked scope) {
  std::string fault, failure;
  std::vector<std::string> warnings;
  while (std::shared_ptr<Backend> backend = next_tier(fault, warnings)) {
    fault = self_check(backend, scope);
    if (fault.empty()) return backend;
    const DeviceInfo& info = backend->info();
    failure = fmt::format("{} failed its check of the tier {} ({})", info.id, info.tier, fault);
    warnings.push_back(failure + ", so it uses a slower one; updating its driver may help");
  }
  throw Error(ErrorCode::no_device, failure + "; update its driver or choose another device");
}

}  // namespace harken::kernels
