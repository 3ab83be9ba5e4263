// Products are named MxNxK. Shapes are those of Whisper large-v3 (1280 wide) and base (512).
#include "bench/cases.h"

#include <algorithm>

#include "core/parallel.h"
#include "core/quantise.h"
#include "core/random_data.h"
#include "core/require.h"

namespace harken::kernels::bench {
namespace {

constexpr DType f32 = DType::f32;
constexpr size_t gigabyte = size_t{1} << 30;
constexpr size_t beyond_caches = gigabyte / 4;
constexpr int64_t frames = 1500;
constexpr int64_t vocabulary = 51866;
constexpr std::array model_formats{WeightFormat::f16, WeightFormat::int8, WeightFormat::int4};

Panels::Format usual_format(WeightFormat format, int64_t rows, int64_t columns) {
  const bool int4 = format == WeightFormat::int4;
  return {format, rows, columns, int4 ? int4_group : 0, int4};
}

// On a GPU a short kernel is repeated within its program, so that submitting it does not count.
void repeat(const Stock& stock, Workload& work, const std::function<void()>& append) {
  work.repeats = stock.on_gpu() ? 8 : 1;
  for (int i = 0; i < work.repeats; ++i) append();
}

void gemm(Stock& stock, Workload& work, DType type, int64_t m, int64_t n, int64_t k) {
  const Tensor a = stock.tensor(type, {m, k});
  const Tensor b = stock.tensor(type, {k, n});
  const Tensor out = stock.device().allocate(type, {m, n});
  repeat(stock, work, [&] { work.program.matmul(a, b, {.out = out}); });
}

struct Linear {
  WeightFormat format;
  int64_t m, n, k;
  bool gelu = false;
  bool residual = false;
  bool normed = false;
  size_t rotation = 0;  // Bytes of weights to go through; 0 for one matrix.
};

void linear(Stock& stock, Workload& work, const Linear& shape) {
  const DType type = shape.format == WeightFormat::f32 ? f32 : stock.activation();
  const bool logits = shape.n == vocabulary;
  const Tensor x = stock.tensor(shape.normed ? f32 : type, {shape.m, shape.k});
  const Norm norm{stock.tensor(f32, {shape.k}), stock.tensor(f32, {shape.k})};
  const Epilogue epilogue{
      .bias = logits ? Tensor{} : stock.tensor(f32, {shape.n}),
      .gelu = shape.gelu,
      .add = shape.residual ? stock.tensor(f32, {shape.m, shape.n}) : Tensor{},
      .out = stock.device().allocate(shape.residual || logits ? f32 : type, {shape.m, shape.n})};
  const auto& matrices = stock.matrices(shape.format, shape.n, shape.k, shape.rotation);
  const auto append = [&](const PackedMatrix& weights) {
    work.program.linear(shape.normed ? work.program.layer_norm(x, norm) : x, weights, epilogue);
  };
  if (shape.rotation == 0) return repeat(stock, work, [&] { append(matrices[0]); });
  work.repeats = static_cast<int>(matrices.size());
  for (const PackedMatrix& weights : matrices) append(weights);
}

// An encoder's product over eight windows, with the norm or the rounding that feeds it.
void encoder_batch(Stock& stock, Workload& work, const Linear& shape, Rounding rounding) {
  const Device& device = stock.device();
  const HostMatrix matrix = random_matrix({shape.format, shape.n, shape.k}, 1, 0);
  const PackedMatrix weights = rounding == Rounding::none ? device.pack(matrix, shape.format)
                                                          : device.pack_rounded(matrix, rounding);
  const DType stream = rounding == Rounding::none ? f32 : stock.activation();
  const Tensor x = stock.tensor(shape.residual ? stock.activation() : stream, {shape.m, shape.k});
  const Norm norm{stock.tensor(f32, {shape.k}), stock.tensor(f32, {shape.k})};
  const Tensor out = stock.tensor(shape.residual ? stream : stock.activation(), {shape.m, shape.n});
  const Epilogue epilogue{.bias = stock.tensor(f32, {shape.n}),
                          .gelu = shape.gelu,
                          .add = shape.residual ? out : Tensor{},
                          .out = out};
  repeat(stock, work, [&] {
    work.program.linear(shape.residual ? x : work.program.layer_norm(x, norm), weights, epilogue);
  });
}

void add_encoder_batches(std::vector<Case>& cases) {
  constexpr int64_t rows = 8 * frames, width = 1280;
  constexpr WeightFormat format = WeightFormat::f16;
  for (const Rounding rounding : {Rounding::none, Rounding::int8}) {
    for (const Linear& shape : {Linear{format, rows, 3 * width, width},
                                {format, rows, width, width, false, true},
                                {format, rows, 4 * width, width, true},
                                {format, rows, width, 4 * width, false, true}}) {
      cases.push_back(
          {fmt::format("batch_{}_{}x{}x{}", rounding == Rounding::none ? "f16" : "rounded", shape.m,
                       shape.n, shape.k),
           Bound::arithmetic,
           [=](Stock& stock, Workload& work) { encoder_batch(stock, work, shape, rounding); }});
    }
  }
}

Case linear_case(const char* family, const Linear& shape) {
  return {fmt::format("{}_{}_{}x{}x{}", family, name_of(shape.format), shape.m, shape.n, shape.k),
          shape.m <= 32 ? Bound::read : Bound::arithmetic,
          [=](Stock& stock, Workload& work) { linear(stock, work, shape); }};
}

void add_products(std::vector<Case>& cases) {
  for (const auto& size : {std::array<int64_t, 3>{1536, 1280, 1280},
                           {1536, 5120, 1280},
                           {1536, 1280, 5120},
                           {4096, 4096, 4096}}) {
    for (const DType type : {f32, DType::f16}) {
      cases.push_back({fmt::format("gemm_{}_{}x{}x{}", name_of(type), size[0], size[1], size[2]),
                       Bound::arithmetic, [=](Stock& stock, Workload& work) {
                         gemm(stock, work, type, size[0], size[1], size[2]);
                       }});
    }
    cases.push_back(linear_case("gemm_packed", {WeightFormat::f32, size[0], size[1], size[2]}));
  }
  for (const WeightFormat format : model_formats) {
    for (const int64_t rows : {1, 5, 32, 128, 160}) {
      cases.push_back(
          linear_case("logits", {format, rows, vocabulary, 1280, false, false, false, gigabyte}));
    }
  }
  for (const int64_t width : {512, 1280}) {
    for (const WeightFormat format : model_formats) {
      for (Linear shape : {Linear{format, frames, 3 * width, width},
                           {format, frames, width, width, false, true},
                           {format, frames, 4 * width, width, true},
                           {format, frames, width, 4 * width, false, true}}) {
        cases.push_back(linear_case("encoder", shape));
        shape.normed = !shape.residual;
        shape.rotation = beyond_caches;
        for (const int64_t rows : {1, 5, 32, 128, 160}) {
          shape.m = rows;
          cases.push_back(linear_case("decoder", shape));
        }
      }
    }
  }
}

Shape streamed_shape(const Stock& stock) {
  const size_t bytes = std::min({beyond_caches, stock.device().info().max_buffer_bytes,
                                 stock.device().info().free_bytes / 8});
  return {std::max<int64_t>(static_cast<int64_t>(bytes / (4 * 1280)), 1), 1280};
}

void copy(Stock& stock, Workload& work) {
  const Tensor from = stock.tensor(f32, streamed_shape(stock));
  const Tensor to = stock.device().allocate(f32, from.sizes());
  repeat(stock, work, [&] { work.program.copy(from, to); });
}

void add_streams(std::vector<Case>& cases) {
  const auto add = [&](const std::string& name,
                       const std::function<void(Stock&, Program&, const Tensor&, int)>& append) {
    cases.push_back({name, Bound::copy, [=](Stock& stock, Workload& work) {
                       work.repeats = 4;
                       append(stock, work.program, stock.tensor(f32, streamed_shape(stock)),
                              work.repeats);
                     }});
  };
  using Pattern = std::pair<const char*, Shape>;
  for (const Pattern& pattern : {Pattern{"column", {frames, 1}},
                                 {"narrow", {20}},
                                 {"row", {1280}},
                                 {"wide", {frames, 1280}}}) {
    add(fmt::format("add_repeat_{}", pattern.first),
        [=](Stock& stock, Program& program, const Tensor& x, int count) {
          const Tensor addend = stock.tensor(f32, pattern.second);
          for (int i = 0; i < count; ++i) program.add_repeat(x, addend);
        });
    add(fmt::format("fma_repeat_{}", pattern.first),
        [=](Stock& stock, Program& program, const Tensor& x, int count) {
          const Tensor factor = stock.tensor(f32, pattern.second);
          const Tensor addend = stock.tensor(f32, pattern.second);
          for (int i = 0; i < count; ++i) program.fma_repeat(x, factor, addend);
        });
  }
  add("add_repeat_residual", [](Stock& stock, Program& program, const Tensor& x, int count) {
    const Tensor bias = stock.tensor(f32, {x.columns()});
    const Tensor residual = stock.tensor(f32, x.sizes());
    for (int i = 0; i < count; ++i) program.add_repeat(x, bias, {.residual = residual});
  });
  add("copy_transposed", [](Stock& stock, Program& program, const Tensor& x, int count) {
    const Tensor to = stock.device().allocate(f32, {x.columns(), x.rows()});
    for (int i = 0; i < count; ++i) program.copy(x.transposed(), to);
  });
  add("layer_norm", [](Stock& stock, Program& program, const Tensor& x, int count) {
    const Norm norm{stock.tensor(f32, {x.columns()}), stock.tensor(f32, {x.columns()})};
    for (int i = 0; i < count; ++i) program.layer_norm(x, norm);
  });
}

void attention(Stock& stock, Workload& work, int64_t clips, int64_t width) {
  const Tensor qkv = stock.tensor(stock.activation(), {clips, frames, 3 * width});
  repeat(stock, work, [&] {
    work.program.attention(qkv.slice(-1, 0, width), qkv.slice(-1, width, width),
                           qkv.slice(-1, 2 * width, width));
  });
}

void self_attention(Stock& stock, Workload& work, int64_t rows, int64_t width) {
  constexpr int64_t past = 100;
  const Device& device = stock.device();
  const Tensor q = stock.tensor(stock.activation(), {rows, width});
  const CacheTable table{upload_words(device, rows * past, [](int64_t i) { return i; }),
                         upload_words(device, rows, [](int64_t row) { return row * past; }),
                         upload_words(device, rows, [](int64_t) { return past - 1; })};
  const size_t bytes = 2 * rows * past * width * size_of(DType::f16);
  work.bytes = static_cast<double>(bytes);
  work.repeats = std::min(stock.copies(bytes, beyond_caches), 32);
  for (int i = 0; i < work.repeats; ++i) {
    const Shape shape{rows * past, width};
    work.program.self_attention(
        q, {stock.tensor(DType::f16, shape), stock.tensor(DType::f16, shape)}, table);
  }
}

void cross_attention(Stock& stock, Workload& work, MemorySpec spec, int64_t width) {
  const int64_t rows = spec.slots * spec.run;
  work.repeats = std::min(stock.copies(4 * spec.slots * frames * width, beyond_caches), 32);
  const Memory memory =
      random_memory(stock.device(), spec, {WeightFormat::f16, width, width}, work.repeats);
  const Tensor q = stock.tensor(stock.activation(), {rows, width});
  const Tensor slots =
      upload_words(stock.device(), rows, [&](int64_t row) { return row / spec.run; });
  for (int layer = 0; layer < work.repeats; ++layer)
    work.program.cross_attention(q, memory, layer, slots, spec.run);
}

void add_attention(std::vector<Case>& cases, int64_t width) {
  for (const int64_t clips : {1, 4, 8}) {
    cases.push_back({fmt::format("attention_{}x{}x{}", clips, frames, width), Bound::arithmetic,
                     [=](Stock& stock, Workload& work) { attention(stock, work, clips, width); }});
  }
  for (const int64_t rows : {1, 32}) {
    cases.push_back(
        {fmt::format("self_attention_{}x{}", rows, width), Bound::read,
         [=](Stock& stock, Workload& work) { self_attention(stock, work, rows, width); }});
  }
  for (const auto& [name, form, rounded] : {std::tuple{"cached", MemoryForm::cached, false},
                                            {"rounded", MemoryForm::cached, true},
                                            {"folded", MemoryForm::folded, false}}) {
    for (const auto& [slots, run] : {std::pair{1, 1}, {1, 5}, {32, 1}, {32, 5}}) {
      const MemorySpec spec{
          .slots = slots, .frames = frames, .form = form, .run = run, .rounded = rounded};
      cases.push_back(
          {fmt::format("cross_{}_{}x{}x{}", name, slots, run, width), Bound::read,
           [=](Stock& stock, Workload& work) { cross_attention(stock, work, spec, width); }});
    }
  }
}

void pick(Stock& stock, Workload& work, int64_t rows, int k) {
  const Device& device = stock.device();
  const std::vector rules(rows, PickRule{.mask = 0,
                                         .first_end = 50365,
                                         .second_begin = 50365,
                                         .second_end = vocabulary,
                                         .prefer_second = 1});
  const Tensor scores = stock.tensor(f32, {rows, vocabulary});
  const Tensor words =
      device.upload(DType::i32, {rows, pick_rule_words}, std::as_bytes(std::span(rules)));
  const Tensor mask = upload_words(device, (vocabulary + 31) / 32, [](int64_t i) { return i % 7; });
  const Tensor out = device.allocate(DType::i32, {rows, pick_result_words(k)});
  repeat(stock, work, [&] { work.program.pick(scores, words, mask, k, out); });
}

}  // namespace

Tensor Stock::tensor(DType type, const Shape& shape) {
  return random_tensor(device_, type, shape, ++seed_);
}

int Stock::copies(size_t bytes, size_t total) const {
  const size_t wanted = (total + bytes - 1) / bytes;
  return static_cast<int>(
      std::clamp<size_t>(std::min(wanted, device_.info().free_bytes / 4 / bytes), 1, 512));
}

const std::vector<PackedMatrix>& Stock::matrices(WeightFormat format, int64_t rows, int64_t columns,
                                                 size_t total) {
  const HostMatrix sizes{.format = format, .rows = rows, .columns = columns};
  const auto count = static_cast<size_t>(copies(rows * sizes.row_bytes(), total));
  if (matrices_.size() != count || matrices_[0].format != format || matrices_[0].rows != rows ||
      matrices_[0].columns != columns) {
    matrices_.clear();
    const HostMatrix matrix = random_matrix(usual_format(format, rows, columns), 1, 0);
    std::vector<PackedMatrix> packed(count);
    parallel_runs(std::ssize(packed), rows * columns, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) packed[i] = device_.pack(matrix, format);
    });
    matrices_ = std::move(packed);
  }
  return matrices_;
}

std::vector<Case> all_cases() {
  std::vector<Case> cases;
  add_products(cases);
  add_encoder_batches(cases);
  add_streams(cases);
  for (const int64_t width : {512, 1280}) add_attention(cases, width);
  for (const auto& size : {std::pair{1, 1}, {5, 6}, {128, 1}, {160, 6}}) {
    cases.push_back(
        {fmt::format("pick_{}x{}_top_{}", size.first, vocabulary, size.second), Bound::read,
         [=](Stock& stock, Workload& work) { pick(stock, work, size.first, size.second); }});
  }
  return cases;
}

std::vector<Case> ceiling_cases(Bound bound) {
  const Case copying{"ceiling_copy", bound, copy};
  if (bound == Bound::copy) return {copying};
  if (bound == Bound::read) {
    return {copying, {"ceiling_read", bound, [](Stock& stock, Workload& work) {
                        linear(
                            stock, work,
                            {WeightFormat::f32, 1, 24576, 2048, false, false, false, gigabyte / 2});
                      }}};
  }
  std::vector<Case> cases;
  for (const WeightFormat format : {WeightFormat::f32, WeightFormat::f16, WeightFormat::int8}) {
    cases.push_back(
        {fmt::format("ceiling_{}", name_of(format)), bound, [=](Stock& stock, Workload& work) {
           const int64_t side =
               stock.device().info().kind == DeviceKind::discrete_gpu ? 4096 : 1024;
           linear(stock, work, {format, side, side, side});
         }});
  }
  return cases;
}

}  // namespace harken::kernels::bench
