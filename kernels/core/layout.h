// Questions about where a tensor's elements lie.
#pragma once

#include <optional>

#include "harken/kernels/tensor.h"

namespace harken::kernels {

// The bytes of a dense tensor. Throws for more than four axes, a negative size or an overflow.
size_t dense_bytes(const char* operation, DType type, const Shape& shape);

// The size of the buffer that holds `bytes`: a positive multiple of 256.
size_t padded_bytes(size_t bytes);

// One past the last element that a checked view touches, counted from its buffer's start.
int64_t end_of(const Tensor& tensor);

// Throws unless `tensor` is present, well formed and inside its buffer.
void check_view(const char* operation, const char* role, const Tensor& tensor);

std::optional<Tensor> try_reshape(const Tensor& tensor, const Shape& sizes);
std::optional<Tensor> try_broadcast(const Tensor& tensor, const Shape& sizes);

bool same_view(const Tensor& a, const Tensor& b);
// Whether the two share a byte. Interleaved views, such as bands of columns, do not.
bool overlap(const Tensor& a, const Tensor& b);
// Whether two of its elements may share an address.
bool overlaps_itself(const Tensor& tensor);

}  // namespace harken::kernels
