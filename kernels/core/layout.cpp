#include "core/layout.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "core/require.h"

namespace harken::kernels {
namespace {

// Leaves room to multiply by an element's size, and to add a few such numbers, in 64 bits.
constexpr int64_t max_elements = int64_t{1} << 56;

bool countable(std::span<const int64_t> sizes) {
  int64_t product = 1;
  for (const int64_t size : sizes) {
    if (size < 0 || size > max_elements / product) return false;
    product *= std::max<int64_t>(size, 1);
  }
  return true;
}

// The distance in elements from the first to the last; negative for strides that make no sense.
int64_t reach(const Tensor& tensor) {
  int64_t total = 0;
  for (int axis = 0; axis < 4; ++axis) {
    const int64_t steps = std::max<int64_t>(tensor.shape[axis] - 1, 0);
    if (!countable(std::array{steps, tensor.strides[axis]})) return -1;
    total += steps * tensor.strides[axis];
  }
  return total;
}

struct Term {
  int64_t stride;
  int64_t most;
};

// Whether `target` is a sum of multiples of the strides, which descend. Says yes when out of
// budget.
bool reachable(std::span<const Term> terms, int64_t target, int& budget) {
  if (terms.empty()) return target == 0;
  const Term first = terms.front();
  int64_t rest = 0;
  int64_t divisor = first.stride;
  for (const Term& term : terms.subspan(1)) {
    rest += term.stride * term.most;
    divisor = std::gcd(divisor, term.stride);
  }
  if (target < 0 || target % divisor != 0) return false;
  const int64_t least = std::max<int64_t>(target - rest + first.stride - 1, 0) / first.stride;
  for (int64_t count = std::min(first.most, target / first.stride); count >= least; --count) {
    --budget;
    if (budget < 0 || reachable(terms.subspan(1), target - (count * first.stride), budget)) {
      return true;
    }
  }
  return false;
}

void add_term(std::vector<Term>& terms, const Term& term) {
  if (term.stride == 0 || term.most == 0) return;
  const auto place = std::find_if(terms.begin(), terms.end(),
                                  [&](const Term& other) { return other.stride <= term.stride; });
  if (place != terms.end() && place->stride == term.stride) {
    place->most += term.most;
  } else {
    terms.insert(place, term);
  }
}

Tensor with_sizes(Tensor tensor, const Shape& sizes) {
  tensor.rank = static_cast<int>(sizes.size());
  tensor.shape = {1, 1, 1, 1};
  tensor.strides = {0, 0, 0, 0};
  std::copy(sizes.rbegin(), sizes.rend(), tensor.shape.rbegin());
  return tensor;
}

}  // namespace

size_t dense_bytes(const char* operation, DType type, const Shape& shape) {
  if (shape.size() > 4) refuse(operation, "{} has more than four axes", describe(shape));
  if (!countable(shape)) {
    refuse(operation, "the sizes {} are negative or their product overflows", describe(shape));
  }
  size_t bytes = size_of(type);
  for (const int64_t size : shape) bytes *= size;
  return bytes;
}

size_t padded_bytes(size_t bytes) { return std::max<size_t>((bytes + 255) / 256, 1) * 256; }

int64_t end_of(const Tensor& tensor) { return tensor.offset + reach(tensor) + 1; }

void check_view(const char* operation, const char* role, const Tensor& tensor) {
  require(static_cast<bool>(tensor), operation, "{} is absent", role);
  require(tensor.rank >= 0 && tensor.rank <= 4 &&
              std::all_of(tensor.shape.begin(), tensor.shape.end() - tensor.rank,
                          [](int64_t size) { return size == 1; }),
          operation, "{} has sizes that do not fit its rank, {}", role, tensor.rank);
  if (!countable(tensor.shape) || reach(tensor) < 0) {
    refuse(operation, "{}, {}, has negative or overflowing sizes or strides", role,
           describe(tensor));
  }
  if (tensor.elements() == 0) return;
  const auto capacity = static_cast<int64_t>(tensor.buffer->bytes() / size_of(tensor.type));
  if (tensor.offset < 0 || tensor.offset >= capacity - reach(tensor)) {
    refuse(operation, "{}, {} at offset {}, reaches outside its buffer of {} elements", role,
           describe(tensor), tensor.offset, capacity);
  }
}

std::optional<Tensor> try_reshape(const Tensor& tensor, const Shape& sizes) {
  Tensor result = with_sizes(tensor, sizes);
  if (result.elements() != tensor.elements()) return std::nullopt;
  // From the inside out, new axes are cut from a run of `left` evenly spaced elements.
  int source = 3;
  int64_t left = 1;
  int64_t stride = 1;
  for (int axis = 3; axis >= 4 - result.rank; --axis) {
    const int64_t size = result.shape[axis];
    for (; tensor.elements() != 0 && left % size != 0; --source) {
      if (tensor.shape[source] == 1) continue;
      if (left == 1) stride = tensor.strides[source];
      if (tensor.strides[source] != stride * left) return std::nullopt;
      left *= tensor.shape[source];
    }
    result.strides[axis] = stride;
    stride *= size;
    left /= std::max<int64_t>(size, 1);
  }
  return result;
}

std::optional<Tensor> try_broadcast(const Tensor& tensor, const Shape& sizes) {
  Tensor result = with_sizes(tensor, sizes);
  for (int axis = 0; axis < 4; ++axis) {
    if (tensor.shape[axis] == result.shape[axis]) {
      result.strides[axis] = tensor.strides[axis];
    } else if (tensor.shape[axis] != 1) {
      return std::nullopt;
    }
  }
  return result;
}

bool same_view(const Tensor& a, const Tensor& b) {
  for (int axis = 0; axis < 4; ++axis) {
    if (a.shape[axis] != 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return a.buffer == b.buffer && a.type == b.type && a.shape == b.shape && a.offset == b.offset;
}

bool overlap(const Tensor& a, const Tensor& b) {
  if (!a || a.buffer != b.buffer || a.elements() == 0 || b.elements() == 0) return false;
  // Walking forward from a's first byte and backward from b's last, the two must be able to meet.
  const auto width = [](const Tensor& tensor) {
    return static_cast<int64_t>(size_of(tensor.type));
  };
  std::vector<Term> terms;
  for (const Tensor* tensor : {&a, &b}) {
    add_term(terms, {1, width(*tensor) - 1});
    for (int axis = 0; axis < 4; ++axis) {
      add_term(terms, {tensor->strides[axis] * width(*tensor), tensor->shape[axis] - 1});
    }
  }
  int budget = 1 << 22;
  return reachable(terms, (end_of(b) * width(b)) - 1 - (a.offset * width(a)), budget);
}

bool overlaps_itself(const Tensor& tensor) {
  if (tensor.elements() == 0) return false;
  std::array<int, 4> axes{0, 1, 2, 3};
  std::sort(axes.begin(), axes.end(),
            [&](int a, int b) { return tensor.strides[a] < tensor.strides[b]; });
  int64_t covered = 0;
  for (const int axis : axes) {
    if (tensor.shape[axis] > 1 && tensor.strides[axis] <= covered) return true;
    covered += (tensor.shape[axis] - 1) * tensor.strides[axis];
  }
  return false;
}

}  // namespace harken::kernels
