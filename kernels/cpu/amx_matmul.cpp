// out = activation(a b + bias) + add on the AMX tier, for int8 weights without group scales.
//
// The team first rounds a band of rows into memory that it shares. A thread then keeps a block of
// those rows in its second-level cache while a range of panels streams past. Tiles take so little
// time that the traffic counts for more, so blocks are tall and each thread reads only some of the
// weights. A few rows are rounded by every thread instead, which saves a barrier.
#include "cpu/amx.h"
#include "cpu/operands.h"
#include "cpu/panels.h"

namespace harken::kernels::cpu {
namespace {

constexpr int64_t max_depth = 1 << 16;  // Integer sums stay within 32 bits.

// Tuned on a Sapphire Rapids Xeon.
constexpr int64_t band_rows = 1536;
constexpr int64_t block_rows = 192;
constexpr int64_t rows_rounded_together = 12;
constexpr int64_t tasks_per_thread = 6;
constexpr int64_t max_depth_parts = 4;
constexpr int64_t min_task_products = 32 << 10;

// Where rounded rows lie in some scratch.
class RowStore {
 public:
  RowStore(ScratchPlan& plan, int64_t rows, int64_t height, int64_t depth)
      : bytes_(plan.add<int8_t>(round_up(rows, height) * depth)),
        notes_(plan.add<RowNotes>(rows)),
        outliers_(plan.add<Outlier>(rows * RoundedRows::room(depth))),
        height_(static_cast<int>(height)),
        depth_(static_cast<int>(depth)) {}

  [[nodiscard]] RoundedRows in(std::byte* scratch) const {
    return {bytes_.in(scratch), notes_.in(scratch), outliers_.in(scratch), height_, depth_};
  }

 private:
  ScratchPlan::Array<int8_t> bytes_;
  ScratchPlan::Array<RowNotes> notes_;
  ScratchPlan::Array<Outlier> outliers_;
  int height_;
  int depth_;
};

class TileProduct {
 public:
  TileProduct(const Context& context, const Matmul& matmul, const LayerNorm* norm)
      : context_(context),
        operands_(context, matmul, norm, true),
        weights_(host(*matmul.weights)),
        rows_(matmul.out.rows()),
        depth_(weights_.depth()),
        panels_(ceil_div(matmul.out.columns(), max_panel)),
        tallest_(std::min<int64_t>(round_up(rows_, amx_side), block_rows)),
        row_(plan_.add<float>(depth_)),
        staged_(plan_.add<float>(2 * tallest_ * max_panel)),
        spare_(plan_.add<float>(tallest_ * max_panel)) {}

  void run() {
    if (rows_ <= tile_rows) return run_few();
    const int64_t height = round_up(ceil_div(rows_, ceil_div(rows_, band_rows)), amx_side);
    band_height_ = height;
    ScratchPlan common;
    const RowStore store(common, height, amx_side, depth_);
    const RoundedRows a = store.in(context_.team.common(common));
    for (int64_t batch = 0; batch < operands_.batches(); ++batch) {
      for (int64_t row = 0; row < rows_; row += height)
        run_band(part_of({batch, 0, static_cast<int>(rows_)}, row, height), a);
    }
  }

 private:
  static Place part_of(const Place& whole, int64_t first, int64_t count) {
    return {whole.batch, whole.row + first, static_cast<int>(std::min(count, whole.rows - first))};
  }

  // Such a product waits for memory, so every thread should fetch as much. Where the panels are too
  // few for that they are cut in depth, and whoever sums the last part of one finishes it.
  void run_few() {
    const int64_t threads = context_.team.threads();
    const int64_t groups = depth_ / byte_group, panels = operands_.batches() * panels_;
    const int64_t worthwhile = rows_ * depth_ * panels * max_panel / min_task_products;
    const int64_t wanted =
        threads > 1 ? std::min<int64_t>(threads * tasks_per_thread, worthwhile) : 1;
    const int64_t parts =
        panels < 3 * threads
            ? std::clamp<int64_t>(wanted / panels, 1, std::min(groups, max_depth_parts))
            : 1;
    const int64_t pieces = panels * parts, tasks = std::clamp<int64_t>(wanted, 1, pieces);
    const int64_t size = rows_ * max_panel;

    const RowStore store(plan_, rows_, rows_, depth_);
    const auto own = plan_.add<int32_t>(size);
    ScratchPlan common;
    const auto partial = common.add<int32_t>(parts > 1 ? pieces * size : 0);
    std::byte* shared = context_.team.common(common);
    std::vector<Counter> summed(parts > 1 ? panels : 0);

    const auto sum = [&](int64_t piece, Worker& worker) {
      const RoundedRows a = store.in(worker.scratch);
      const int64_t panel = piece / parts, part = piece % parts;
      const Place place{panel / panels_, 0, static_cast<int>(rows_), panel % panels_};
      if (worker.prepared != place.batch) round(place, a, 0, worker);
      worker.prepared = place.batch;
      operands_.fetch(place, weights_.row_scales(place.panel));
      int32_t* sums =
          parts > 1 ? partial.in(shared) + panel * parts * size : own.in(worker.scratch);
      context_.amx->sum_few(a, weights_.weights(place.panel, 0).codes,
                            static_cast<int>(groups * part / parts),
                            static_cast<int>(groups * (part + 1) / parts), sums + part * size);
      if (parts > 1 && ++summed[panel].count < parts) return;
      finish(place, a, worker, [&](const AmxBlock& block) {
        context_.amx->finish_few(block, sums, static_cast<int>(parts));
      });
    };
    if (tasks >= threads) return context_.for_shares(pieces, plan_, sum);
    context_.team.run(tasks, plan_, [&](int64_t task, Worker& worker) {
      for (int64_t piece = pieces * task / tasks; piece < pieces * (task + 1) / tasks; ++piece)
        sum(piece, worker);
    });
  }

  void run_band(const Place& band, const RoundedRows& a) const {
    const int64_t threads = context_.team.threads();
    const int64_t each = std::clamp<int64_t>(band.rows / threads, 1, rows_rounded_together);
    context_.team.run(ceil_div(band.rows, each), plan_, [&](int64_t task, Worker& worker) {
      round(part_of(band, task * each, each), a, task * each, worker);
    });

    const int64_t height = round_up(ceil_div(band.rows, ceil_div(band.rows, tallest_)), amx_side);
    const int64_t blocks = ceil_div(band.rows, height);
    const int64_t ranges = std::min(panels_, ceil_div(threads, blocks));
    const auto task = [&](int64_t group, int64_t part, Worker& worker) {
      const int64_t first = group % blocks * height, range = group / blocks;
      Place place = part_of(band, first, height);
      place.panel = panels_ * range / ranges + part;
      if (place.panel >= panels_ * (range + 1) / ranges) return;
      finish(place, a.from(first), worker, context_.amx->multiply);
      worker.prepared = first;
    };
    context_.for_groups(blocks * ranges, ceil_div(panels_, ranges), 1, plan_, task);
  }

  void round(const Place& place, const RoundedRows& a, int64_t first, const Worker& worker) const {
    for (int row = 0; row < place.rows; ++row) {
      NextRow next;
      if (row + 1 < place.rows) {
        const Run run = operands_.source(place, place.row + row + 1);
        if (run.stride == 1) next = {run.start, static_cast<int64_t>(size_of(run.type))};
      }
      context_.amx->round(
          operands_.input_row(place, place.row + row, depth_, row_.in(worker.scratch)),
          a.from(first + row), next);
    }
  }

  template <class Kernel>
  void finish(const Place& place, const RoundedRows& a, const Worker& worker,
              const Kernel& kernel) const {
    operands_.finish(place, staged_.in(worker.scratch), spare_.in(worker.scratch), [&](Finish job) {
      job.scales = weights_.row_scales(place.panel);
      kernel(AmxBlock{.a = a,
                      .codes = weights_.weights(place.panel, 0).codes,
                      .offsets = weights_.row_offsets(place.panel),
                      .finish = job,
                      .cold = worker.prepared != place.row % band_height_});
    });
  }

  const Context& context_;
  Operands operands_;
  const HostPanels& weights_;
  int64_t rows_;
  int64_t depth_;
  int64_t panels_;
  int64_t band_height_ = 1;
  int64_t tallest_;  // Of blocks.
  ScratchPlan plan_;
  ScratchPlan::Array<float> row_, staged_, spare_;
};

}  // namespace

bool suits_tiles(const Matmul& matmul) {
  const HostPanels& weights = host(*matmul.weights);
  return weights.format().format == WeightFormat::int8 && weights.format().group == 0 &&
         weights.depth() > 0 && weights.depth() <= max_depth;
}

void multiply_on_tiles(const Context& context, const Matmul& matmul, const LayerNorm* norm) {
  TileProduct(context, matmul, norm).run();
}

}  // namespace harken::kernels::cpu
