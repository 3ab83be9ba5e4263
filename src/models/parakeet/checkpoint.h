// A Parakeet's description and weights, whatever files they are in.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "checkpoint/tensors.h"
#include "harken/kernels/device.h"

namespace harken::parakeet {

inline constexpr const char* tokenizer_file = "tokenizer.json";

// The defaults are those of nvidia/parakeet-tdt-0.6b-v3.
struct Config {
  std::string name;  // For messages.
  int mel_bins = 128;
  int channels = 256;  // Of the subsampling convolutions.
  int width = 1024;
  int hidden = 4096;
  int layers = 24;
  int heads = 8;
  int taps = 9;  // Of a block's convolution.
  int predictor_width = 640;
  int predictor_layers = 2;
  int vocabulary = 8193;     // The last token is the blank.
  int most_symbols = 10;     // On one frame.
  int linear_bias = 0;       // Whether the feed-forward and attention products have biases,
  int convolution_bias = 0;  // and a block's convolutions.
  int scales_input = 0;      // By the root of the width.
  std::vector<int> durations{0, 1, 2, 3, 4};  // In frames.
  std::vector<std::string> pieces;            // The text of each token but the blank.
  std::vector<std::string> languages{"en"};   // Codes.

  [[nodiscard]] int blank() const { return vocabulary - 1; }
  [[nodiscard]] int outputs() const { return vocabulary + static_cast<int>(durations.size()); }
};

struct Checkpoint {
  Config config;
  std::unique_ptr<const checkpoint::Tensors> tensors;
  // The tensors are already as layout.h arranges them. Otherwise they are as transformers has them.
  bool arranged = false;
  kernels::WeightFormat format = kernels::WeightFormat::f32;  // Of the large matrices.
};

// Whether it is a folder that transformers saved a Parakeet in, its weights, or a converted file.
bool is_parakeet(const std::filesystem::path& path);
// Throws unless the folder's configuration is one that Harken runs.
Config read_config(const std::filesystem::path& folder, const std::string& name);
// Empty unless all that are needed are there.
std::vector<std::filesystem::path> model_files(const std::filesystem::path& path);

Checkpoint open_checkpoint(const std::filesystem::path& path, const std::string& name);
Checkpoint synthetic_checkpoint(const std::string& name);
// With a device, the matrices are reordered for it.
void write_converted(const Checkpoint& checkpoint, kernels::WeightFormat format,
                     const std::filesystem::path& output, const kernels::Device* device = nullptr);

}  // namespace harken::parakeet
