// What the converted files of all families share. docs/formats.md describes them.
#pragma once

#include <string>
#include <vector>

#include "checkpoint/tensors.h"

namespace harken::checkpoint {

inline constexpr const char* version_key = "harken_format";
inline constexpr int converted_version = 1;
// Enough for a matrix with its scales and offsets.
inline constexpr size_t header_bytes_per_tensor = 448;

// Borrows both arguments. Failures throw ErrorCode::bad_model, as does a file of another version.
class ConvertedReader {
 public:
  ConvertedReader(const Safetensors& contents, const std::string& name);

  [[nodiscard]] int number(const char* key) const;  // In the metadata.
  [[nodiscard]] std::vector<int> integers(const char* key) const;
  [[nodiscard]] std::vector<std::string> pieces() const;  // The bytes of each token.
  [[nodiscard]] StoredTensors tensors(const std::shared_ptr<const base::MappedFile>& file) const;

 private:
  void attach_scales(const std::string& key, StoredTensor& tensor) const;
  [[noreturn]] void damaged(std::string_view key) const;

  const Safetensors& contents_;
  const std::string& name_;
};

template <class Value>
TensorView list_view(const char* type, std::span<const Value> values) {
  return {type, {std::ssize(values)}, std::as_bytes(values)};
}

// With its scales and offsets.
void add_matrix(SafetensorsWriter& writer, const std::string& name,
                const kernels::HostMatrix& matrix);
void add_pieces(SafetensorsWriter& writer, const std::vector<std::string>& pieces);

}  // namespace harken::checkpoint
