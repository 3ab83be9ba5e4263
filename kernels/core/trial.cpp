#include "core/trial.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/device_state.h"
#include "core/layout.h"
#include "core/operands.h"
#include "core/random_data.h"
#include "core/require.h"
#include "core/stopwatch.h"
#include "core/work.h"
#include "harken/kernels/ops.h"

namespace harken::kernels {
namespace {

constexpr size_t beyond_caches = size_t{128} << 20;

int copies_for(size_t bytes) {
  return static_cast<int>(std::clamp<size_t>(beyond_caches / std::max<size_t>(bytes, 1), 1, 64));
}

// Gives the steps' float tensors new buffers. Those that shared one still do.
void replace_tensors(const Device& device, std::vector<Step>& steps) {
  std::vector<std::vector<Tensor*>> by_buffer;
  for (Step& step : steps) {
    Operands found = operands(step.operation);
    found.reads.insert(found.reads.end(), found.writes.begin(), found.writes.end());
    for (Tensor* tensor : found.reads) {
      if (tensor->type == DType::i32) continue;
      auto group = std::find_if(by_buffer.begin(), by_buffer.end(), [&](const auto& views) {
        return views[0]->buffer == tensor->buffer;
      });
      if (group == by_buffer.end()) group = by_buffer.emplace(group);
      group->push_back(tensor);
    }
  }
  uint32_t seed = 0;
  for (const std::vector<Tensor*>& views : by_buffer) {
    const DType type = views[0]->type;
    size_t bytes = 0;
    for (const Tensor* view : views) bytes = std::max(bytes, end_of(*view) * size_of(view->type));
    const auto count = static_cast<int64_t>((bytes + size_of(type) - 1) / size_of(type));
    const Tensor fresh = random_tensor(device, type, {count}, ++seed);
    for (Tensor* view : views) view->buffer = fresh.buffer;
  }
}

// Each row has a past of its own, as long as a sentence.
void give_pasts(const Device& device, SelfAttention& op) {
  constexpr int64_t past = 64;
  const int64_t cells = std::min<int64_t>(op.q.rows(), 128) * past;
  const Shape shape{cells, op.q.columns()};
  op.cache = {random_tensor(device, op.cache.keys.type, shape, 101),
              random_tensor(device, op.cache.keys.type, shape, 102)};
  op.table = {upload_words(device, cells, [](int64_t i) { return i; }),
              upload_words(device, op.q.rows(), [&](int64_t row) { return row * past % cells; }),
              upload_words(device, op.q.rows(), [](int64_t) { return past - 1; })};
}

// Returns the number of layers.
int give_memory(const Device& device, CrossAttention& op, bool for_timing) {
  MemorySpec spec = op.memory->spec;
  Panels::Format format = spec.layers[op.layer].key.bands[0]->format();
  format.rows = format.columns;
  spec.slots = std::min({spec.slots, (op.q.rows() + op.run - 1) / op.run, int64_t{32}});
  const int layers =
      for_timing ? copies_for(2 * spec.slots * spec.frames * format.rows * size_of(spec.type)) : 1;
  op.memory = random_memory(device, spec, format, layers);
  op.layer = 0;
  op.slots =
      upload_words(device, op.q.rows(), [&](int64_t row) { return row / op.run % spec.slots; });
  return layers;
}

// The reference, which has no rounded form, keeps the weights as they are.
PackedMatrix packed_as(const Device& device, const HostMatrix& weights, Rounding rounding) {
  return std::ranges::count(device.info().roundings, rounding) > 0
             ? device.pack_rounded(weights, rounding)
             : device.pack(weights, weights.format);
}

// The operation itself, or for a large product or attention its first, middle and last rows.
std::vector<Operation> sampled(const Operation& operation) {
  constexpr int64_t band = 24;
  const int64_t rows = footprint(operation).writes[0].rows();
  const bool by_rows =
      std::holds_alternative<Matmul>(operation) || std::holds_alternative<Attention>(operation);
  if (!by_rows || rows <= 3 * band || work_of(operation).flops < 1e9) return {operation};
  std::vector<Operation> parts;
  for (const int64_t first : {int64_t{0}, (rows - band) / 2, rows - band}) {
    const auto narrow = [&](std::initializer_list<Tensor*> tensors) {
      for (Tensor* tensor : tensors) {
        if (*tensor) *tensor = tensor->slice(-2, first, band);
      }
    };
    Operation& part = parts.emplace_back(operation);
    if (auto* op = std::get_if<Matmul>(&part)) narrow({&op->a, &op->bias, &op->add, &op->out});
    if (auto* op = std::get_if<Attention>(&part)) narrow({&op->q, &op->out});
  }
  return parts;
}

// Of results whose root mean square is 1. Generous, since it is meant to catch broken kernels.
double tolerance(std::span<const Step> unit, Precision precision) {
  for (const Step& step : unit) {
    if (footprint(step.operation).writes[0].type == DType::f16)
      precision = std::max(precision, Precision::f16);
  }
  constexpr std::array bounds{2e-4, 1e-2, 1e-1, 4e-1};
  return bounds.at(static_cast<size_t>(precision));
}

}  // namespace

bool can_try(const Operation& operation) {
  if (std::holds_alternative<SelfAttention>(operation) ||
      std::holds_alternative<CrossAttention>(operation)) {
    return true;
  }
  const Footprint touched = footprint(operation);
  return !std::holds_alternative<LogSpectrum>(operation) &&
         std::none_of(touched.reads.begin(), touched.reads.end(),
                      [](const Tensor& tensor) { return tensor.type == DType::i32; });
}

Trial::Trial(const Device& device, std::span<const Step> unit, bool for_timing)
    : device_(device), queue_(device.queue()), unit_size_(unit.size()) {
  std::vector<Step> pass(unit.begin(), unit.end());
  pass.back().feeds_only_next = false;
  Operation& last = pass.back().operation;
  auto* self = std::get_if<SelfAttention>(&last);
  if (self != nullptr) self->cache.keys.shape[2] = self->cache.values.shape[2] = 0;
  replace_tensors(device, pass);
  if (self != nullptr) give_pasts(device, *self);

  int copies =
      for_timing
          ? copies_for(static_cast<size_t>(work_of(last).bytes + (work_of(last).flops / 100)))
          : 1;
  auto* cross = std::get_if<CrossAttention>(&last);
  if (cross != nullptr) copies = give_memory(device, *cross, for_timing);
  auto* product = std::get_if<Matmul>(&last);
  const bool packed = product != nullptr && product->weights;
  const HostMatrix weights =
      packed ? random_matrix(product->weights->format(), 1, 0) : HostMatrix{};
  const Rounding rounding = packed ? product->weights->format().rounding : Rounding::none;
  for (int copy = 0; copy < copies; ++copy) {
    if (packed) product->weights = packed_as(device, weights, rounding).bands.at(0);
    if (cross != nullptr) cross->layer = copy;
    steps_.insert(steps_.end(), pass.begin(), pass.end());
  }
}

Executable Trial::compiled(const std::string& variant) const {
  auto compiled = std::make_shared<Compiled>();
  compiled->backend = device_.state().backend;
  compiled->steps = steps_;
  for (size_t i = 0; i < steps_.size(); ++i) {
    const bool chosen = !variant.empty() && (i + 1) % unit_size_ == 0;
    compiled->steps[i].variant =
        chosen ? variant : compiled->backend->variants(steps_[i].operation).at(0).name;
  }
  compiled->replay = compiled->backend->compile(compiled->steps);
  return compiled;
}

double Trial::seconds(const std::string& variant, double budget) {
  const Executable executable = compiled(variant);
  if (!std::exchange(warm_, true)) raise_clocks(device_.info(), queue_, executable);
  return seconds_per_run(queue_, executable, budget) * static_cast<double>(unit_size_) /
         static_cast<double>(steps_.size());
}

std::vector<float> Trial::results(const std::string& variant, bool only_those) {
  const std::vector<Operation> parts = sampled(steps_.back().operation);
  if (only_those) {
    steps_.pop_back();
    for (const Operation& part : parts) steps_.push_back({.operation = part});
  }
  queue_.run(compiled(variant));
  queue_.finish();
  Ops ops(device_);
  std::vector<float> values;
  for (const Operation& part : parts) {
    const std::vector<float> some = ops.download(footprint(part).writes[0]);
    values.insert(values.end(), some.begin(), some.end());
  }
  return values;
}

std::string Trial::disagreement(const Device& device, std::span<const Step> unit,
                                const Variant& variant) {
  const std::vector<float> actual = Trial(device, unit, false).results(variant.name, false);
  const std::vector<float> expected = Trial(Device("reference"), unit, false).results({}, true);
  double squares = 0;
  for (const double value : expected) squares += value * value;
  const double usual = std::sqrt(squares / static_cast<double>(expected.size()));
  const double bound = tolerance(unit, variant.precision);
  for (size_t i = 0; i < expected.size(); ++i) {
    if (std::abs(actual[i] - expected[i]) <= bound * (usual + std::abs(expected[i]))) continue;
    return fmt::format("the {} kernel {} gave {:.6g} where {:.6g} is right",
                       name_of(unit.back().operation), variant.name, actual[i], expected[i]);
  }
  return {};
}

}  // namespace harken::kernels
