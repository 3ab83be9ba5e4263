#include "cpu/replay.h"

#include <algorithm>

#include "core/fusion.h"
#include "core/system.h"
#include "core/system_cpu.h"
#include "cpu/panels.h"

namespace harken::kernels::cpu {

namespace {

bool has_quantised_weights(const Operation& operation) {
  const auto* matmul = std::get_if<Matmul>(&operation);
  return matmul != nullptr && matmul->weights && host(*matmul->weights).quantised();
}

Arithmetic arithmetic_of(const std::string& variant, Arithmetic like_weights) {
  if (variant == "int8") return Arithmetic::int8;
  if (variant == "int16") return Arithmetic::int16;
  if (variant == "bf16") return Arithmetic::bf16;
  return variant == "like_weights" ? like_weights : Arithmetic::floats;
}

// A product can normalise its own input as it prepares it, unless it also overwrites that.
bool can_fuse(std::span<const Step> steps) {
  const auto* norm = step_as<LayerNorm>(steps, 0);
  const Matmul* matmul = norm != nullptr ? sole_reader(steps, norm->out) : nullptr;
  return matmul != nullptr && matmul->weights && norm->out.type == DType::f32 &&
         !overlap(norm->x, matmul->out) && !(matmul->add && overlap(norm->out, matmul->add)) &&
         !(matmul->bias && overlap(norm->out, matmul->bias));
}

// Products write their whole output, a few columns of many rows at a time. Caches are left on small
// pages, because most of their room is never touched.
void hint_pages(const Operation& operation) {
  const auto* matmul = std::get_if<Matmul>(&operation);
  if (matmul == nullptr || !matmul->out.is_dense()) return;
  prefer_huge_pages(data_of(matmul->out), matmul->out.elements() * size_of(matmul->out.type));
}

}  // namespace

std::vector<Variant> variants_of(const Operation& operation, const Tier& tier) {
  const Variant floats{"float", Precision::f32};
  if (has_quantised_weights(operation) && !masked("int8")) {
    return {{"int8", Precision::int8}, floats};
  }
  if (std::holds_alternative<Attention>(operation) && tier.integers.attend != nullptr &&
      !masked("int16")) {
    // The first is float, except in a program that already rounds its products to int8.
    std::vector<Variant> all{{"like_weights", Precision::f32}, floats, {"int16", Precision::f16}};
    if (tier.amx != nullptr) all.push_back({"bf16", Precision::int8});
    return all;
  }
  return {floats};
}

void Task::run(const Context& context) const {
  visit_unrounded(
      [&]<class Kind>(const Kind& kind) {
        if constexpr (std::is_same_v<Kind, Matmul>) {
          execute(context, kind, arithmetic, norm ? &*norm : nullptr);
        } else if constexpr (std::is_same_v<Kind, Attention>) {
          execute(context, kind, arithmetic);
        } else {
          execute(context, kind);
        }
      },
      operation);
}

TaskList::TaskList(std::span<const Step> steps, const Tier& tier) {
  const bool rounds = std::ranges::count(steps, "int8", &Step::variant) > 0;
  const Arithmetic narrow = tier.amx != nullptr ? Arithmetic::bf16 : Arithmetic::int16;
  const Arithmetic like_weights = rounds ? narrow : Arithmetic::floats;
  for (size_t i = 0; i < steps.size(); ++i) {
    std::optional<LayerNorm> norm;
    if (can_fuse(steps.subspan(i))) norm = std::get<LayerNorm>(steps[i++].operation);
    hint_pages(steps[i].operation);
    tasks.push_back({steps[i].operation, arithmetic_of(steps[i].variant, like_weights), norm, i});
  }
}

}  // namespace harken::kernels::cpu
