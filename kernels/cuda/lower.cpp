#include "cuda/lower.h"

#include "core/layout.h"

namespace harken::kernels::cuda {
namespace {

// The steps that are yet to be lowered.
class Upcoming {
 public:
  Upcoming(const Features& features, std::span<const Step> steps)
      : steps_(features.fusion ? steps : steps.first(1)) {}

  const Step& operator[](size_t index) const { return steps_[index]; }

  template <typename Op>
  [[nodiscard]] const Op* find(size_t index) const {
    return index < steps_.size() ? std::get_if<Op>(&steps_[index].operation) : nullptr;
  }

  // The second step, if it is a resident product and the only reader of `output`, the first's.
  [[nodiscard]] const Matmul* sole_reader(const Tensor& output) const {
    const auto* product = find<Matmul>(1);
    const bool fits = product != nullptr && steps_[0].feeds_only_next &&
                      steps_[1].variant == resident_variant && same_view(product->a, output);
    return fits ? product : nullptr;
  }

  [[nodiscard]] Upcoming after_first() const { return Upcoming(steps_.subspan(1)); }

 private:
  explicit Upcoming(std::span<const Step> steps) : steps_(steps) {}

  std::span<const Step> steps_;
};

// Each of these returns how many steps it has lowered.

size_t lower_few_rows_with(Plan& plan, const Upcoming& steps, Fused fused) {
  const Matmul& op = *steps.find<Matmul>(0);
  const auto* write = steps.find<CacheWrite>(1);
  if (write != nullptr && can_mirror(op, *write)) fused.cache_write = write;
  if (steps[0].variant == resident_variant) {
    lower_resident(plan, op, fused);
  } else {
    lower_few_rows(plan, op, fused.cache_write);
  }
  return fused.cache_write != nullptr ? 2 : 1;
}

size_t lower_first(Plan& plan, const Upcoming& steps, const LayerNorm& op) {
  const Matmul* reader = steps.sole_reader(op.out);
  if (reader != nullptr && can_run_resident(plan.features(), *reader, {.norm = &op})) {
    return 1 + lower_few_rows_with(plan, steps.after_first(), {.norm = &op});
  }
  lower(plan, op);
  return 1;
}

size_t lower_first(Plan& plan, const Upcoming& steps, const Matmul& op) {
  if (steps[0].variant == few_rows_variant || steps[0].variant == resident_variant) {
    return lower_few_rows_with(plan, steps, {});
  }
  const auto* norm = steps.find<LayerNorm>(1);
  if (norm != nullptr && !can_absorb(*norm, op)) norm = nullptr;
  lower(plan, op, steps[0].variant, norm);
  return norm != nullptr ? 2 : 1;
}

size_t lower_first(Plan& plan, const Upcoming& steps, const CrossAttention& op) {
  const Parts parts = lower(plan, op, steps[0].variant, steps.sole_reader(op.out));
  if (parts.values == nullptr) return 1;
  return 1 + lower_few_rows_with(plan, steps.after_first(), {.parts = parts});
}

size_t lower_first(Plan& plan, const Upcoming& steps, const Attention& op) {
  lower(plan, op, steps[0].variant);
  return 1;
}

template <typename Op>
size_t lower_first(Plan& plan, const Upcoming& /*steps*/, const Op& op) {
  lower(plan, op);
  return 1;
}

}  // namespace

std::vector<Variant> variants_of(const Features& features, const Operation& operation) {
  if (const auto* op = std::get_if<Matmul>(&operation)) return product_variants(features, *op);
  if (const auto* op = std::get_if<Attention>(&operation)) return attention_variants(features, *op);
  if (const auto* op = std::get_if<CrossAttention>(&operation)) return cross_variants(*op);
  return {{.name = "plain"}};
}

void lower(Plan& plan, std::span<const Step> steps) {
  for (size_t done = 0; done < steps.size();) {
    const Upcoming upcoming(plan.features(), steps.subspan(done));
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
