#include "cuda/lower.h"

#include "core/fusion.h"

namespace harken::kernels::cuda {
namespace {

using Steps = std::span<const Step>;

// The second step, if it is a resident product and the only reader of `output`, the first's.
const Matmul* resident_reader(Steps steps, const Tensor& output) {
  const Matmul* reader = sole_reader(steps, output);
  return reader != nullptr && steps[1].variant == resident_variant ? reader : nullptr;
}

// Each of these returns how many steps it has lowered.

size_t lower_few_rows_with(Plan& plan, Steps steps, Fused fused) {
  const Matmul& op = *step_as<Matmul>(steps, 0);
  const auto* write = step_as<CacheWrite>(steps, 1);
  if (write != nullptr && can_mirror(op, *write)) fused.cache_write = write;
  if (steps[0].variant == resident_variant) {
    lower_resident(plan, op, fused);
  } else {
    lower_few_rows(plan, op, fused.cache_write);
  }
  return fused.cache_write != nullptr ? 2 : 1;
}

size_t lower_first(Plan& plan, Steps steps, const LayerNorm& op) {
  const Matmul* reader = resident_reader(steps, op.out);
  if (reader != nullptr && can_run_resident(plan.features(), *reader, {.norm = &op})) {
    return 1 + lower_few_rows_with(plan, steps.subspan(1), {.norm = &op});
  }
  if (const Matmul* next = sole_reader(steps, op.out);
      next != nullptr && rounding_of(*next) != Rounding::none && can_round(op)) {
    lower_rounded(plan, *next, steps[1].variant, &op);
    return 2;
  }
  lower(plan, op);
  return 1;
}

size_t lower_first(Plan& plan, Steps steps, const Matmul& op) {
  if (rounding_of(op) != Rounding::none) {
    lower_rounded(plan, op, steps[0].variant, nullptr);
    return 1;
  }
  if (steps[0].variant == few_rows_variant || steps[0].variant == resident_variant) {
    return lower_few_rows_with(plan, steps, {});
  }
  const auto* norm = step_as<LayerNorm>(steps, 1);
  if (norm != nullptr && !can_absorb(*norm, op)) norm = nullptr;
  lower(plan, op, steps[0].variant, norm);
  return norm != nullptr ? 2 : 1;
}

size_t lower_first(Plan& plan, Steps steps, const CrossAttention& op) {
  const Parts parts = lower(plan, op, steps[0].variant, resident_reader(steps, op.out));
  if (parts.values == nullptr) return 1;
  return 1 + lower_few_rows_with(plan, steps.subspan(1), {.parts = parts});
}

size_t lower_first(Plan& plan, Steps steps, const Attention& op) {
  lower(plan, op, steps[0].variant);
  return 1;
}

size_t lower_first(Plan& plan, Steps steps, const RelativeAttention& op) {
  lower(plan, op, steps[0].variant);
  return 1;
}

template <typename Op>
size_t lower_first(Plan& plan, Steps /*steps*/, const Op& op) {
  lower(plan, op);
  return 1;
}

}  // namespace

std::vector<Variant> variants_of(const Features& features, const Operation& operation) {
  if (const auto* op = std::get_if<Matmul>(&operation)) return product_variants(features, *op);
  if (const auto* op = std::get_if<Attention>(&operation)) return attention_variants(features, *op);
  if (const auto* op = std::get_if<CrossAttention>(&operation)) return cross_variants(*op);
  if (const auto* op = std::get_if<RelativeAttention>(&operation)) return relative_variants(*op);
  return {{.name = "plain"}};
}

void lower(Plan& plan, std::span<const Step> steps) {
  for (size_t done = 0; done < steps.size();) {
    const Steps upcoming = steps.subspan(done, plan.features().fusion ? std::dynamic_extent : 1);
    const size_t count = std::visit([&](const auto& op) { return lower_first(plan, upcoming, op); },
                                    steps[done].operation);
    for (const Step& step : steps.subspan(done, count)) {
      for (const Tensor& tensor : footprint(step.operation).writes) plan.note_write(*tensor.buffer);
    }
    done += count;
    plan.end_step(done - 1);
  }
}

}  // namespace harken::kernels::cuda
