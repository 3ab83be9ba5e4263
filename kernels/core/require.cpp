#include "core/require.h"

namespace harken::kernels {

void throw_invalid(const char* operation, fmt::string_view text, fmt::format_args values) {
  throw Error(ErrorCode::invalid_argument, operation + (": " + fmt::vformat(text, values)));
}

const char* name_of(DType type) {
  if (type == DType::i32) return "i32";
  return type == DType::f16 ? "f16" : "f32";
}

std::string describe(const Shape& shape) {
  std::string text = "[";
  for (const int64_t size : shape) {
    if (text.size() > 1) text += ", ";
    text += std::to_string(size);
  }
  return text + "]";
}

std::string describe(const Tensor& tensor) {
  return fmt::format("{} {}", name_of(tensor.type), describe(tensor.sizes()));
}

}  // namespace harken::kernels
