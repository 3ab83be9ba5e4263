// The cached blob has one line for each winner: a signature, a tab, a variant's name.
#include "core/tuning.h"

#include <sstream>

#include "core/operands.h"
#include "core/quantise.h"
#include "core/require.h"
#include "core/system.h"

namespace harken::kernels {
namespace {

constexpr const char* cache_kind = "tuning";

std::string signature(const Tensor& tensor) {
  std::string text = " " + describe(tensor);
  if (!tensor.is_dense())
    text += " by " + describe(Shape(tensor.strides.end() - tensor.rank, tensor.strides.end()));
  if (tensor.offset % 8 != 0) text += fmt::format(" at {}", tensor.offset % 8);
  return text;
}

std::string signature(Operation operation) {
  std::string text = name_of(operation);
  // The number of cells or slots is left out, since it follows the memory that happens to be free.
  if (const auto* op = std::get_if<SelfAttention>(&operation)) {
    return text + signature(op->q) + " cache " + name_of(op->cache.keys.type);
  }
  if (const auto* op = std::get_if<CrossAttention>(&operation)) {
    const MemorySpec& spec = op->memory->spec;
    return fmt::format("{}{} {} {} frames {} run {}", text, signature(op->q),
                       spec.form == MemoryForm::folded ? "folded" : "cached",
                       spec.rounded ? "int8" : name_of(spec.type), spec.frames, op->run);
  }
  const Operands found = operands(operation);
  for (const Tensor* tensor : found.reads) text += signature(*tensor);
  if (found.panels != nullptr) {
    const Panels::Format& format = (*found.panels)->format();
    text += fmt::format(" packed {}", name_of(format.format));
    if (format.group != 0) text += fmt::format("/{}", format.group);
    if (format.has_offsets) text += " offsets";
    if (format.rounding != Rounding::none)
      text += format.rounding == Rounding::fp8 ? " as fp8" : " rounded";
  }
  if (const auto* op = std::get_if<Matmul>(&operation);
      op != nullptr && op->activation == Activation::gelu)
    text += " gelu";
  for (const Tensor* tensor : found.writes) text += " to" + signature(*tensor);
  return text;
}

}  // namespace

std::span<const Step> tuning_unit(std::span<const Step> steps, size_t index) {
  const bool normed = index > 0 && steps[index - 1].feeds_only_next &&
                      std::holds_alternative<LayerNorm>(steps[index - 1].operation) &&
                      std::holds_alternative<Matmul>(steps[index].operation);
  return normed ? steps.subspan(index - 1, 2) : steps.subspan(index, 1);
}

std::string signature(std::span<const Step> unit) {
  return (unit.size() > 1 ? "layer_norm, " : "") + signature(unit.back().operation);
}

std::string device_key(const DeviceInfo& info) {
  return fmt::format("{}|{}|{}|{}|{}|{}|{}", HARKEN_KERNELS_VERSION,
                     info.id.substr(0, info.id.find(':')), info.name, info.driver, info.tier,
                     info.threads, base::environment("HARKEN_MASK"));
}

Tuning::Winners Tuning::load(const DeviceInfo& info) {
  Winners winners;
  std::istringstream lines(read_cached(cache_kind, device_key(info)).value_or(""));
  for (std::string key, variant; std::getline(lines, key, '\t') && std::getline(lines, variant);) {
    winners[key] = variant;
  }
  return winners;
}

std::string Tuning::winner(const DeviceInfo& info, std::span<const Step> unit) {
  const std::lock_guard lock(mutex_);
  if (!winners_) winners_ = load(info);
  if (winners_->empty()) return {};
  const auto found = winners_->find(signature(unit));
  return found != winners_->end() ? found->second : "";
}

void Tuning::record(const DeviceInfo& info, std::span<const Step> unit,
                    const std::string& variant) {
  const std::lock_guard lock(mutex_);
  // What another process has found meanwhile is kept.
  Winners merged = load(info);
  if (winners_) merged.merge(*winners_);
  merged[signature(unit)] = variant;
  std::string blob;
  for (const auto& [key, name] : merged) blob += fmt::format("{}\t{}\n", key, name);
  write_cached(cache_kind, device_key(info), blob);
  winners_ = std::move(merged);
}

bool Tuning::first_visit(std::span<const Step> unit) {
  const std::lock_guard lock(mutex_);
  return visited_.insert(signature(unit)).second;
}

}  // namespace harken::kernels
