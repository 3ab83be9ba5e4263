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

const Matmul* tile_product(const Task& task) {
  const auto* matmul = std::get_if<Matmul>(&task.operation);
  const bool suits =
      matmul != nullptr && task.arithmetic == Arithmetic::int8 && suits_tiles(*matmul);
  return suits ? matmul : nullptr;
}

// Null unless the task runs on tiles.
Tensor* tile_output(Task& task) {
  if (auto* attention = std::get_if<Attention>(&task.operation))
    return task.arithmetic == Arithmetic::bf16 ? &attention->out : nullptr;
  return tile_product(task) != nullptr ? &std::get<Matmul>(task.operation).out : nullptr;
}

// The views through which a task on tiles reads `tensor`, if it rounds all that it reads of it.
std::vector<Tensor*> rounded_views(Task& task, const Tensor& tensor) {
  std::vector<Tensor*> views;
  if (auto* attention = std::get_if<Attention>(&task.operation)) {
    if (task.arithmetic == Arithmetic::bf16) views = {&attention->q, &attention->k, &attention->v};
  } else if (tile_product(task) != nullptr && !task.norm) {
    auto& matmul = std::get<Matmul>(task.operation);
    const auto reads = [&](const Tensor& other) { return other && overlap(other, tensor); };
    if (!reads(matmul.add) && !reads(matmul.bias)) views = {&matmul.a};
  }
  const auto is_inside = [&](const Tensor* view) {
    return view->buffer == tensor.buffer && view->type == tensor.type &&
           view->offset >= tensor.offset && view->offset < tensor.offset + tensor.elements();
  };
  return std::ranges::all_of(views, is_inside) ? views : std::vector<Tensor*>{};
}

bool touch(const std::vector<Tensor>& views, const Tensor& tensor) {
  return std::ranges::any_of(views, [&](const Tensor& view) { return overlap(view, tensor); });
}

// Whether the first of `steps` to touch a dense tensor only overwrites it, and all of it.
bool is_overwritten(const Tensor& tensor, std::span<const Step> steps) {
  const auto covers = [&](const Tensor& other) {
    return other.buffer == tensor.buffer && other.type == tensor.type && other.is_dense() &&
           other.offset == tensor.offset && other.elements() >= tensor.elements();
  };
  for (const Step& step : steps) {
    const Footprint used = footprint(step.operation);
    if (touch(used.reads, tensor)) return false;
    if (touch(used.writes, tensor))
      return std::holds_alternative<Matmul>(step.operation) && covers(used.writes[0]);
  }
  return false;
}

// Tiles wait for memory more than for arithmetic. So scratch that one task writes, only for the
// next to round it to 8 bits, is kept as f16 in the first half of its place.
void halve_link(Task& writer, Task& reader, std::span<const Step> steps) {
  Tensor* out = tile_output(writer);
  if (out == nullptr || out->type != DType::f32 || !out->is_dense()) return;
  std::vector<Tensor*> views = rounded_views(reader, *out);
  if (views.empty() || touch(footprint(writer.operation).reads, *out) ||
      touch(footprint(reader.operation).writes, *out)) {
    return;
  }
  if (!steps[writer.step].feeds_only_next && !is_overwritten(*out, steps.subspan(reader.step + 1)))
    return;
  views.push_back(out);
  const int64_t start = out->offset;
  for (Tensor* view : views) {
    view->type = DType::f16;
    view->offset += start;
  }
}

// Gives each task the weights of the next product of a few rows. Programs that have such products
// are run over and over, so the first follows the last.
void plan_lookahead(std::span<Task> tasks) {
  std::span<const std::byte> next;
  for (size_t i = 2 * tasks.size(); i-- > 0;) {
    Task& task = tasks[i % tasks.size()];
    task.expected = next;
    if (const Matmul* matmul = tile_product(task))
      next = matmul->out.rows() <= tile_rows ? host(*matmul->weights).memory() : decltype(next){};
  }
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
  context.team.expect(expected);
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
  if (tier.amx == nullptr) return;
  plan_lookahead(tasks);
  for (size_t i = 0; i + 1 < tasks.size(); ++i) halve_link(tasks[i], tasks[i + 1], steps);
}

}  // namespace harken::kernels::cpu
