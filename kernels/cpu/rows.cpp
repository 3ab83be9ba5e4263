// The operations that move or normalise whole rows.
#include <cstring>

#include "cpu/context.h"
#include "cpu/panels.h"

namespace harken::kernels::cpu {

namespace {

int64_t row_count(const Tensor& tensor) { return tensor.elements() / tensor.columns(); }

}  // namespace

void execute(const Context& context, const Copy& copy) {
  const int64_t columns = copy.to.columns();
  context.for_rows(row_count(copy.to), columns, {}, [&](int64_t row, Worker&) {
    context.copy(row_of(copy.from, row), columns, row_of(copy.to, row));
  });
}

void execute(const Context& context, const Scatter& scatter) {
  const Tensor& from = scatter.from;
  const auto* indices = data_of<int32_t>(scatter.indices);
  const int64_t rows = from.shape[1] * from.shape[2];
  // Rows of the two middle axes are taken in the order in which the source holds them.
  const bool swapped = from.strides[1] < from.strides[2];
  const int outer = swapped ? 2 : 1;
  const int inner = swapped ? 1 : 2;
  const int64_t count = from.shape[0] * from.shape[outer];
  context.for_rows(count, rows / from.shape[outer] * from.columns(), {}, [&](int64_t i, Worker&) {
    const int64_t item = i / from.shape[outer];
    if (indices[item] < 0) return;
    const int64_t position = i % from.shape[outer];
    const auto run = [&](const Tensor& tensor, int64_t first, int64_t row) {
      return run_at(tensor, first * tensor.strides[0] + position * tensor.strides[outer] +
                                row * tensor.strides[inner]);
    };
    for (int64_t row = 0; row < from.shape[inner]; ++row) {
      context.copy(run(from, item, row), from.columns(), run(scatter.to, indices[item], row));
    }
  });
}

void execute(const Context& context, const Pack& pack) {
  const HostPanels& panels = host(*pack.to);
  const Tensor& from = pack.from;
  const int64_t width = context.floats.panel;
  const DType type = panels.format().format == WeightFormat::f16 ? DType::f16 : DType::f32;
  const int64_t count = ceil_div(from.rows(), width);
  context.for_rows(count, width * from.columns(), {}, [&](int64_t panel, Worker&) {
    for (int64_t column = 0; column < from.columns(); ++column) {
      Run source = run_at(from, panel * width * from.strides[2] + column * from.strides[3]);
      source.stride = from.strides[2];
      context.copy(source, std::min(width, from.rows() - panel * width),
                   {panels.data(panel, column), 1, type});
    }
  });
}

void execute(const Context& context, const Unfold& unfold) {
  const Tensor& x = unfold.x;
  const Tensor& out = unfold.out;
  context.for_rows(row_count(out), out.columns(), {}, [&](int64_t row, Worker&) {
    const int64_t clip = row / out.rows();
    for (int tap = 0; tap < unfold.taps; ++tap) {
      const int64_t time = row % out.rows() * unfold.stride + tap - unfold.taps / 2;
      Run to = run_at(out, row * out.columns() + tap * x.columns());
      to.stride = 1;
      if (time < 0 || time >= x.rows()) {
        std::memset(to.start, 0, x.columns() * size_of(out.type));
      } else {
        context.copy(row_of(x, clip * x.rows() + time), x.columns(), to);
      }
    }
  });
}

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

void execute(const Context& context, const Gather& gather) {
  const int64_t columns = gather.out.columns();
  const int64_t table_rows = gather.weights ? gather.weights->format().rows : gather.table.rows();
  ScratchPlan plan;
  const auto both = plan.add<float>(2 * columns);
  // Decoding a row costs far more than copying one.
  const int64_t cost = gather.weights ? 16 * columns : columns;
  context.for_rows(gather.out.rows(), cost, plan, [&](int64_t row, Worker& worker) {
    float* values = both.in(worker.scratch);
    const int64_t index = data_of<int32_t>(gather.indices)[row] - gather.first_row;
    if (index < 0 || index >= table_rows) {
      std::fill_n(values, columns, 0.0F);
    } else if (gather.weights) {
      host(*gather.weights).decode_row(index, values);
    } else {
      context.load(row_of(gather.table, index), columns, values);
    }
    if (gather.add) {
      context.load(row_of(gather.add, row), columns, values + columns);
      for (int64_t i = 0; i < columns; ++i) values[i] += values[columns + i];
    }
    context.store(values, columns, row_of(gather.out, row));
  });
}

void execute(const Context& context, const CacheWrite& write) {
  const int64_t columns = write.k.columns();
  context.for_rows(write.k.rows(), 2 * columns, {}, [&](int64_t row, Worker&) {
    const int32_t cell = data_of<int32_t>(write.cells)[row];
    if (cell < 0) return;
    context.copy(row_of(write.k, row), columns, row_of(write.cache.keys, cell));
    context.copy(row_of(write.v, row), columns, row_of(write.cache.values, cell));
  });
}

}  // namespace harken::kernels::cpu
