#include "harken/kernels/ops.h"

#include "core/layout.h"
#include "core/operands.h"
#include "core/random_data.h"
#include "core/recording.h"
#include "core/require.h"

namespace harken::kernels {

Ops::Ops(Device device) : device_(std::move(device)), queue_(device_.queue()) {}

Tensor Ops::upload(std::span<const float> values, const Shape& shape, DType type) {
  require(type != DType::i32, "upload", "floats cannot become i32");
  if (dense_bytes("upload", DType::f32, shape) != values.size_bytes()) {
    refuse("upload", "{} values do not fill {}", values.size(), describe(shape));
  }
  const HostMatrix row{.rows = 1, .columns = std::ssize(values), .data = std::as_bytes(values)};
  return device_.upload(
      type, shape, convert(row, type == DType::f16 ? WeightFormat::f16 : WeightFormat::f32).data);
}

std::vector<float> Ops::download(const Tensor& tensor) {
  check_view("download", "the tensor", tensor);
  require(tensor.type != DType::i32, "download", "the tensor must be f32 or f16, not i32");
  Tensor dense = tensor;
  if (!tensor.is_dense()) {
    dense = device_.allocate(tensor.type, tensor.sizes());
    run([&](Program& program) {
      program.copy(tensor, dense);
      return dense;
    });
  }
  std::vector<std::byte> bytes(dense.elements() * size_of(dense.type));
  queue_.read(dense, bytes);
  std::vector<float> values(dense.elements());
  const WeightFormat format = dense.type == DType::f16 ? WeightFormat::f16 : WeightFormat::f32;
  HostMatrix{.format = format, .rows = 1, .columns = dense.elements(), .data = bytes}.decode_row(
      0, values);
  return values;
}

PackedOperand Ops::pack(const Tensor& tensor, Side side, WeightFormat format) {
  check_view("pack", "the tensor", tensor);
  if (tensor.rank < 2) refuse("pack", "{} is not a matrix", describe(tensor));
  // Each packed row is one of the left side's rows, or of the right side's columns.
  Tensor source = side == Side::left ? tensor : tensor.transposed();
  source.rank = 4;
  PackedOperand packed{.side = side, .shape = tensor.sizes()};
  if (side == Side::left)
    packed.row_numbers = upload_words(device_, source.rows(), [](int64_t i) { return i; });
  Program program;
  for (int64_t i = 0; i < source.shape[0] * source.shape[1]; ++i) {
    const Tensor matrix = source.select(0, i / source.shape[1]).select(0, i % source.shape[1]);
    if (!traits_of(format).quantised) {
      packed.matrices.push_back(device_.allocate_packed(format, matrix.rows(), matrix.columns()));
      program.pack(matrix, packed.matrices.back());
    } else {
      const std::vector<float> values = download(matrix);
      packed.matrices.push_back(device_.pack({.rows = matrix.rows(),
                                              .columns = matrix.columns(),
                                              .data = std::as_bytes(std::span(values))},
                                             format));
    }
  }
  queue_.run(device_.compile(program));
  queue_.finish();
  return packed;
}

Tensor Ops::matmul(const Factor& a, const Factor& b, const Epilogue& epilogue) {
  return run([&](Program& program) { return kernels::matmul(program, a, b, epilogue); });
}

Tensor Ops::linear(const Tensor& x, const PackedMatrix& weights, const Epilogue& epilogue) {
  return run([&](Program& program) { return program.linear(x, weights, epilogue); });
}

void Ops::add_repeat(const Tensor& x, const Tensor& pattern, const AddRepeatOptions& options) {
  run([&](Program& program) {
    program.add_repeat(x, pattern, options);
    return x;
  });
}

void Ops::fma_repeat(const Tensor& x, const Tensor& mul, const Tensor& add) {
  run([&](Program& program) {
    program.fma_repeat(x, mul, add);
    return x;
  });
}

Tensor Ops::layer_norm(const Tensor& x, const Norm& norm) {
  return run([&](Program& program) { return program.layer_norm(x, norm); });
}

Tensor Ops::attention(const Tensor& q, const Tensor& k, const Tensor& v) {
  return run([&](Program& program) { return program.attention(q, k, v); });
}

Tensor Ops::run(const std::function<Tensor(Program&)>& record) {
  Program program;
  Tensor result = record(program);
  if (program.recording().scratch.contains(result.buffer)) {
    // The result gets lasting memory in place of its scratch, which saves a copy.
    const std::shared_ptr<Buffer> scratch = result.buffer;
    result.buffer =
        device_.allocate(DType::f32, {static_cast<int64_t>(scratch->bytes() / 4)}).buffer;
    for (Operation& operation : program.recording().operations) {
      const Operands found = operands(operation);
      for (const auto* tensors : {&found.reads, &found.writes}) {
        for (Tensor* tensor : *tensors) {
          if (tensor->buffer == scratch) tensor->buffer = result.buffer;
        }
      }
    }
  }
  queue_.run(device_.compile(program));
  queue_.finish();
  return result;
}

}  // namespace harken::kernels
