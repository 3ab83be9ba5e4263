// out = activation(a b + bias) + add, with b in the panels that panels.h describes.
//
// A task is a block of rows by a run of panels. A thread normalises and quantises its block of rows
// once, into its own scratch, and then streams each panel past it a chunk at a time. With few rows
// there is one block, so every weight is read once; with many, the block stays in the second-level
// cache and the chunk in the first. Neither needs a barrier inside the operation.
#include "cpu/operands.h"
#include "cpu/panels.h"

namespace harken::kernels::cpu {

namespace {

// Tuned on a Skylake Xeon.
constexpr int64_t min_block_rows = 24;
constexpr int64_t max_block_rows = 96;
constexpr int64_t max_block_bytes = 384 << 10;
constexpr int64_t tasks_per_thread = 6;
constexpr int64_t min_task_products = 32 << 10;

class Product {
 public:
  Product(const Context& context, const Matmul& matmul, Arithmetic arithmetic,
          const LayerNorm* norm)
      : context_(context),
        op_(matmul),
        operands_(context, matmul, norm),
        weights_(matmul.weights ? &host(*matmul.weights) : nullptr),
        width_(context.floats.panel),
        depth_(matmul.a.columns()),
        chunk_(chunk_words(width_)),
        panels_(ceil_div(matmul.out.columns(), width_)) {
    if (arithmetic != Arithmetic::floats) choose_integers();
    split();
    row_ = plan_.add<float>(round_up(depth_, max_group));
    block_ = plan_.add<float>(ceil_div(depth_, chunk_) * chunk_words(width_) * block_rows_);
    groups_ = plan_.add<Group>(integer_ != nullptr ? depth_ / group_ * block_rows_ : 0);
    row_sums_ = plan_.add<float>(block_rows_);
    sums_ = plan_.add<float>(block_rows_ * width_);
    decoded_ = plan_.add<float>(chunk_words(width_) * width_);
    staged_ = plan_.add<float>(2 * block_rows_ * width_);
  }

  void run() const {
    context_.team.run(batches() * blocks_ * runs_, plan_, [this](int64_t task, Worker& worker) {
      const int64_t block = task / runs_, run = task % runs_;
      Place place{.batch = block / blocks_, .row = block % blocks_ * block_rows_};
      place.rows = static_cast<int>(std::min(block_rows_, op_.out.rows() - place.row));
      if (worker.prepared != block) prepare(place, worker.scratch);
      worker.prepared = block;
      const int64_t end = panels_ * (run + 1) / runs_;
      for (place.panel = panels_ * run / runs_; place.panel < end; ++place.panel) {
        multiply(place, worker.scratch);
        finish(place, worker.scratch);
      }
    });
  }

 private:
  [[nodiscard]] int64_t batches() const { return operands_.batches(); }

  void choose_integers() {
    const Panels::Format& format = weights_->format();
    const bool nibbles = format.format == WeightFormat::int4;
    integer_ = nibbles ? context_.integers.multiply_int4 : context_.integers.multiply_int8;
    group_ = nibbles ? nibble_group : byte_group;
    if (format.group != 0) group_ = std::min(group_, format.group);
    depth_ = weights_->depth();
    chunk_ *= 4;
  }

  void split() {
    const int64_t rows = op_.out.rows();
    const int64_t threads = context_.team.threads();
    const int64_t row_bytes = std::max<int64_t>(depth_, 1) * (integer_ != nullptr ? 1 : 4);
    const int64_t most = std::clamp<int64_t>(max_block_bytes / row_bytes / tile_rows * tile_rows,
                                             min_block_rows, max_block_rows);
    int64_t blocks = ceil_div(rows, most);
    if (threads > 1 && rows >= 2 * threads * min_block_rows) blocks = std::max(blocks, 2 * threads);
    if (blocks >= threads) blocks = round_up(blocks, threads);
    block_rows_ = std::min(rows, round_up(ceil_div(rows, blocks), tile_rows));
    blocks_ = ceil_div(rows, block_rows_);
    // Threads that share a block each prepare it, so blocks are shared only when they are too few.
    const bool shared = threads > 1 && batches() * blocks_ < 2 * threads;
    const int64_t wanted = shared ? ceil_div(threads * tasks_per_thread, batches() * blocks_) : 1;
    const int64_t worthwhile = block_rows_ * depth_ * panels_ * width_ / min_task_products;
    runs_ = std::clamp<int64_t>(std::min(wanted, worthwhile), 1, panels_);
  }

  // Lays the block's rows out as [chunk][row][chunk_words].
  void prepare(const Place& place, std::byte* scratch) const {
    for (int row = 0; row < place.rows; ++row) {
      const float* values = operands_.input_row(place, place.row + row, depth_, row_.in(scratch));
      for (int64_t k = 0; k < depth_; k += chunk_) {
        float* to = chunk_of(place, k, scratch) + row * chunk_words(width_);
        const auto count = static_cast<int>(std::min(chunk_, depth_ - k));
        if (integer_ == nullptr) {
          std::copy_n(values + k, count, to);
          continue;
        }
        context_.integers.quantise({.values = values + k,
                                    .bytes = reinterpret_cast<int8_t*>(to),
                                    .groups = groups_of(place, k, scratch) + row,
                                    .group_stride = place.rows,
                                    .count = count,
                                    .group = group_,
                                    .bias = weights_->weights(0, 0).bias});
      }
      if (weights_ != nullptr && weights_->row_offsets(0) != nullptr)
        sum_row(place, row, values, scratch);
    }
  }

  // Whole-row offsets multiply the sum of the activations as the product saw them.
  void sum_row(const Place& place, int row, const float* values, std::byte* scratch) const {
    double sum = 0;
    for (int64_t k = 0; k < depth_; k += group_) {
      sum += integer_ != nullptr ? groups_of(place, k, scratch)[row].sum : values[k];
    }
    row_sums_.in(scratch)[row] = static_cast<float>(sum);
  }

  [[nodiscard]] float* chunk_of(const Place& place, int64_t k, std::byte* scratch) const {
    return block_.in(scratch) + (integer_ != nullptr ? k / 4 : k) * place.rows;
  }

  [[nodiscard]] Group* groups_of(const Place& place, int64_t k, std::byte* scratch) const {
    return groups_.in(scratch) + static_cast<uint32_t>(k) / group_ * place.rows;
  }

  void multiply(const Place& place, std::byte* scratch) const {
    float* sums = sums_.in(scratch);
    std::fill_n(sums, place.rows * width_, 0.0F);
    for (int64_t k = 0; k < depth_; k += chunk_) {
      const auto count = static_cast<int>(std::min(chunk_, depth_ - k));
      const float* a = chunk_of(place, k, scratch);
      if (integer_ == nullptr) {
        multiply_floats({.a = a, .sums = sums, .rows = place.rows, .depth = count}, place, k,
                        decoded_.in(scratch));
        continue;
      }
      integer_({.a = reinterpret_cast<const int8_t*>(a),
                .groups = groups_of(place, k, scratch),
                .weights = weights_->weights(place.panel, k),
                .sums = sums,
                .rows = place.rows,
                .depth = count,
                .group = group_});
    }
  }

  void multiply_floats(FloatBlock block, const Place& place, int64_t k, float* decoded) const {
    const FloatKernels& kernels = context_.floats;
    block.weights = decoded;
    if (weights_ == nullptr) {
      for (int i = 0; i < block.depth; ++i)
        operands_.stage(op_.b, place, k + i, decoded + i * width_);
    } else if (weights_->quantised()) {
      kernels.dequantise(weights_->weights(place.panel, k), block.depth, decoded);
    } else if (weights_->format().format == WeightFormat::f32) {
      block.weights = weights_->data(place.panel, k);
    } else if (block.rows > 8 * tile_rows) {
      const auto* halves = reinterpret_cast<const uint16_t*>(weights_->data(place.panel, k));
      kernels.widen(halves, decoded, block.depth * width_);
    } else {
      block.weights = weights_->data(place.panel, k);
      return kernels.multiply_f16(block);
    }
    kernels.multiply_f32(block);
  }

  void finish(const Place& place, std::byte* scratch) const {
    float* sums = sums_.in(scratch);
    const float* scales = weights_ != nullptr ? weights_->row_scales(place.panel) : nullptr;
    if (const float* offsets = scales != nullptr ? weights_->row_offsets(place.panel) : nullptr) {
      for (int i = 0; i < place.rows * width_; ++i) {
        sums[i] =
            sums[i] * scales[i % width_] + row_sums_.in(scratch)[i / width_] * offsets[i % width_];
      }
      scales = nullptr;
    }
    operands_.finish(place, staged_.in(scratch), sums, [&](Finish job) {
      job.sums = sums;
      job.scales = scales;
      context_.floats.finish(job);
    });
  }

  const Context& context_;
  const Matmul& op_;
  Operands operands_;
  const HostPanels* weights_;
  void (*integer_)(const IntegerBlock&) = nullptr;  // Null for products in f32.
  int width_;
  int group_ = 1;  // Activations that share a scale.
  int64_t depth_;
  int64_t chunk_;  // In columns of `a`.
  int64_t panels_;
  int64_t block_rows_ = 0;
  int64_t blocks_ = 0;  // In each matrix of the batch.
  int64_t runs_ = 0;    // Of panels, for each block.
  ScratchPlan plan_;
  ScratchPlan::Array<float> row_, block_, row_sums_, sums_, decoded_, staged_;
  ScratchPlan::Array<Group> groups_;
};

}  // namespace

void execute(const Context& context, const Matmul& matmul, Arithmetic arithmetic,
             const LayerNorm* norm) {
  if (arithmetic == Arithmetic::int8 && context.amx != nullptr && suits_tiles(matmul))
    return multiply_on_tiles(context, matmul, norm);
  Product(context, matmul, arithmetic, norm).run();
}

}  // namespace harken::kernels::cpu
