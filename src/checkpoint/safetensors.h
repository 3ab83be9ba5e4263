// The safetensors format: a 64-bit length, a JSON header of that length, then the tensors' bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"

namespace harken::checkpoint {

struct TensorView {
  std::string type;  // As safetensors spells it: "F32", "F16", "BF16", "I8".
  std::vector<int64_t> shape;
  std::span<const std::byte> bytes;  // Little-endian, and not aligned.
  std::vector<int64_t> strides;      // In elements. Empty where it is dense and row-major.

  [[nodiscard]] int64_t count() const;
  // Whether a dense tensor's bytes are as many as its type and shape call for.
  [[nodiscard]] bool is_whole() const;
  // Throws ErrorCode::bad_model unless the type is F32, F16 or BF16.
  [[nodiscard]] std::vector<float> floats() const;
};

using Metadata = std::map<std::string, std::string>;

// Borrows `bytes`. Throws ErrorCode::bad_model, with a message that starts with `source`.
class Safetensors {
 public:
  Safetensors(std::span<const std::byte> bytes, std::string source);

  [[nodiscard]] const std::map<std::string, TensorView>& tensors() const { return tensors_; }
  [[nodiscard]] const Metadata& metadata() const { return metadata_; }
  [[nodiscard]] const TensorView& at(const std::string& name) const;
  // A tensor that must hold `count` values.
  [[nodiscard]] std::vector<float> floats(const std::string& name, int64_t count) const;

 private:
  std::string source_;
  std::map<std::string, TensorView> tensors_;
  Metadata metadata_;
};

// Writes tensors as they come, behind `header_bytes` kept for the header.
class SafetensorsWriter {
 public:
  SafetensorsWriter(const std::filesystem::path& path, size_t header_bytes);
  void add(const std::string& name, const TensorView& tensor);
  // Adds a tensor of zeros, so that the next one starts on a cache line.
  void align(const std::string& name);
  void commit(const Metadata& metadata);

 private:
  struct Entry {
    std::string name;
    std::string type;
    std::vector<int64_t> shape;
    uint64_t begin = 0;
    uint64_t end = 0;
  };
  base::AtomicFile file_;
  size_t header_bytes_;
  uint64_t written_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace harken::checkpoint
