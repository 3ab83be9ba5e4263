#include "tests/rig.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/layout.h"
#include "core/operations.h"
#include "harken/kernels/half.h"

namespace harken::kernels::testing {
namespace {

constexpr std::byte poison{0xff};  // NaN as f32 and f16, and -1 as i32.

Tensor whole_of(const std::shared_ptr<Buffer>& buffer) {
  return Tensor::over(buffer, f32, {static_cast<int64_t>(buffer->bytes() / 4)});
}

void spoil(Queue& queue, const std::shared_ptr<Buffer>& buffer) {
  queue.write(whole_of(buffer), Image(buffer->bytes(), poison));
}

}  // namespace

Rig::Rig(Device device, const std::string& seed, DType activation, bool oracle)
    : program(activation), random(seed), device_(std::move(device)), oracle_(oracle) {}

Rig::Held& Rig::held(const Tensor& view) {
  return *std::find_if(buffers_.begin(), buffers_.end(),
                       [&](const Held& held) { return held.whole.buffer == view.buffer; });
}

Tensor Rig::output(const Shape& shape, const Layout& layout) {
  Tensor view{.type = layout.type, .rank = static_cast<int>(shape.size()), .offset = layout.offset};
  std::copy(shape.rbegin(), shape.rend(), view.shape.rbegin());
  std::array order{3, 2, 1, 0};
  if (layout.transposed && view.rank >= 2) std::swap(order[0], order[1]);
  int64_t stride = layout.step;
  for (const int axis : std::span(order).first(view.rank)) {
    view.strides[axis] = stride;
    stride = (stride * view.shape[axis]) + layout.gap;
  }
  // Room after the end shows a kernel that overruns.
  const size_t bytes = padded_bytes((layout.offset + stride + 16) * size_of(layout.type));
  const Tensor whole = device_.allocate(f32, {static_cast<int64_t>(bytes / 4)});
  buffers_.push_back({.whole = whole, .image = Image(bytes, poison)});
  view.buffer = whole.buffer;
  return view;
}

Tensor Rig::input(const Shape& shape, const Layout& layout, const Range& range) {
  Tensor view = output(shape, layout);
  fill(view, [&](int64_t /*count*/) { return range.mean + (range.spread * random.unit()); });
  return view;
}

Tensor Rig::words(const std::vector<int32_t>& values) {
  Tensor view = output({std::ssize(values)}, {.type = DType::i32, .offset = 3});
  const auto bytes = std::as_bytes(std::span(values));
  std::copy(bytes.begin(), bytes.end(), &buffers_.back().image[view.offset * 4]);
  return view;
}

void Rig::fill(const Tensor& view, const std::function<float(int64_t)>& value) {
  Image& image = held(view).image;
  for_each_element(view, [&](int64_t element, int64_t count) {
    const float wide = value(count);
    if (view.type == f16) {
      // Devices may flush subnormals, so inputs have none.
      const uint16_t half = to_half(std::abs(wide) < 0x1p-14F ? 0 : wide);
      std::memcpy(&image[element * 2], &half, 2);
    } else {
      std::memcpy(&image[element * 4], &wide, 4);
    }
  });
}

void Rig::fill(const Tensor& view, float value) {
  fill(view, [value](int64_t /*count*/) { return value; });
}

PackedMatrix Rig::matrix(int64_t rows, int64_t columns, const Encoding& encoding, float gain) {
  return device_.pack(random_matrix({rows, columns, encoding, gain, ++matrices_}), encoding.format);
}

PackedMatrix Rig::rounded_matrix(int64_t rows, int64_t columns, const Encoding& encoding,
                                 Rounding rounding, float gain) {
  if (oracle_) return matrix(rows, columns, encoding, gain);
  if (rounding == Rounding::fp8 && std::ranges::count(device_.info().roundings, rounding) == 0)
    throw NotOffered{"the device has no fp8"};
  return device_.pack_rounded(random_matrix({rows, columns, encoding, gain, ++matrices_}),
                              rounding);
}

Memory Rig::memory(MemorySpec spec, bool must_fold) {
  if (oracle_ && !must_fold) spec.form = MemoryForm::cached;
  if (oracle_) spec.rounded = false;
  // A back end may read the biases while it folds.
  Queue queue = device_.queue();
  for (const MemoryLayer& layer : spec.layers) {
    queue.write(held(layer.value_bias).whole, held(layer.value_bias).image);
  }
  queue.finish();
  Memory memory;
  try {
    memory = device_.memory(spec);
  } catch (const Error& error) {
    if (std::string(error.what()).find("no folded form") == std::string::npos) throw;
    throw NotOffered{error.what()};
  }
  if (spec.rounded && !memory->spec.rounded)
    throw NotOffered{"the device has no such rounded memory"};
  banks_.insert(banks_.end(), memory->keys.begin(), memory->keys.end());
  banks_.insert(banks_.end(), memory->values.begin(), memory->values.end());
  if (memory->sequences) banks_.push_back(memory->sequences);
  for (const Tensor& peaks : memory->peaks()) banks_.push_back(peaks);
  return memory;
}

void Rig::expect(const Tensor& view, const Tolerance& tolerance) {
  held(view).expectations.push_back({view, tolerance});
}

void Rig::expect_result(const Tensor& scratch, const Tolerance& tolerance) {
  const Tensor out = output(scratch.sizes(), {.type = scratch.type});
  program.copy(scratch, out);
  expect(out, tolerance);
}

void Rig::change_for_replay(const Tensor& words, const std::vector<int32_t>& values) {
  changes_.push_back({words, values});
}

std::vector<Image> Rig::run(const Executable& executable, const Arena& arena, Queue& queue) const {
  for (const Held& buffer : buffers_) queue.write(buffer.whole, buffer.image);
  for (const Tensor& bank : banks_) spoil(queue, bank.buffer);
  for (const auto& buffer : arena.buffers) spoil(queue, buffer);
  std::vector<Image> images;
  const auto run_once = [&] {
    queue.run(executable);
    for (const Held& buffer : buffers_) {
      queue.read(buffer.whole, images.emplace_back(buffer.image.size()));
    }
  };
  run_once();
  for (const Change& change : changes_) {
    queue.write(change.words, std::as_bytes(std::span(change.values)));
  }
  if (!changes_.empty()) run_once();
  return images;
}

Verdict Rig::judge(const std::vector<Image>& actual, const std::vector<Image>& expected,
                   Precision precision) const {
  Verdict all;
  for (size_t i = 0; i < actual.size() && all.failure.empty(); ++i) {
    const size_t buffer = i % buffers_.size();
    const Verdict one = compare(actual[i], expected[i], buffers_[buffer].expectations, precision);
    all.worst = std::max(all.worst, one.worst);
    if (one.failure.empty()) continue;
    all.failure = (i == buffer ? "buffer " : "on the replay, buffer ") + std::to_string(buffer) +
                  ": " + one.failure;
  }
  return all;
}

}  // namespace harken::kernels::testing
