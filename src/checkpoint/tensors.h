// A model's tensors by name, wherever they come from.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/files.h"
#include "checkpoint/safetensors.h"
#include "harken/kernels/weight_format.h"

namespace harken::checkpoint {

// Every method is safe to call from several threads, and throws ErrorCode::bad_model for a tensor
// that is missing or of another shape.
class Tensors {
 public:
  virtual ~Tensors() = default;
  // As stored, where that is a WeightFormat. A convolution's [out, in, taps] is [out, in * taps].
  // Once the result is dropped, its bytes no longer count as resident.
  [[nodiscard]] virtual kernels::HostMatrix matrix(const std::string& name, int64_t rows,
                                                   int64_t columns) const = 0;
  // Biases, gains and positions.
  [[nodiscard]] virtual std::vector<float> floats(const std::string& name, int64_t count) const = 0;
};

struct StoredTensor {
  std::shared_ptr<const base::MappedFile> file;
  TensorView view;  // Its shape counts weights, however they are packed.
  // Set for a quantised tensor.
  kernels::WeightFormat format = kernels::WeightFormat::f32;
  std::function<kernels::HostMatrix(const TensorView&)> unpack;
};

using StoredTensors = std::map<std::string, StoredTensor>;

// Tensors that lie in mapped files. Messages name the model and its family.
class MappedTensors : public Tensors {
 public:
  MappedTensors(StoredTensors tensors, std::string model, const char* family)
      : tensors_(std::move(tensors)), model_(std::move(model)), family_(family) {}

  [[nodiscard]] kernels::HostMatrix matrix(const std::string& name, int64_t rows,
                                           int64_t columns) const override;
  [[nodiscard]] std::vector<float> floats(const std::string& name, int64_t count) const override;
  // Checks a tensor without reading it. A vector has 0 rows.
  [[nodiscard]] kernels::WeightFormat format(const std::string& name, int64_t rows,
                                             int64_t columns) const;

 private:
  [[nodiscard]] const StoredTensor& find(const std::string& name, int64_t rows,
                                         int64_t columns) const;

  StoredTensors tensors_;
  std::string model_;
  const char* family_;
};

}  // namespace harken::checkpoint
