// The operations that move or normalise whole rows.
#include "cpu/context.h"

namespace harken::kernels::cpu {

void normalise(const Context& context, const LayerNorm& norm, int64_t row, float* to) {
  context.load(row_of(norm.x, row), norm.x.columns(), to);
  context.floats.normalise(to, norm.x.columns(), data_of<float>(norm.norm.gain),
                           data_of<float>(norm.norm.bias), norm.norm.epsilon);
}

void execute(const Context& context, const LayerNorm& norm) {
  const int64_t columns = norm.x.columns();
  ScratchPlan plan;
  const auto values = plan.add<float>(columns);
  context.for_rows(norm.x.rows(), columns, plan, [&](int64_t row, Worker& worker) {
    normalise(context, norm, row, values.in(worker.scratch));
    context.store(values.in(worker.scratch), columns, row_of(norm.out, row));
  });
}

void execute(const Context& context, const CacheWrite& write) { execute(context, portable(write)); }

}  // namespace harken::kernels::cpu
