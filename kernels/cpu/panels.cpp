#include "cpu/panels.h"

#include <algorithm>
#include <cstring>

#include "core/require.h"
#include "harken/kernels/half.h"

namespace harken::kernels::cpu {

namespace {

template <class Word>
Word read_word(const std::byte* from) {
  Word word;
  std::memcpy(&word, from, sizeof(word));
  return word;
}

// The rows of one panel in the caller's matrix.
struct Source {
  const std::byte* start;
  int64_t row_bytes;
  int rows;
};

// to[word][row] = from[row][word] ^ flip. Squares of one vector's size become shuffles.
template <class Word>
void transpose(const Source& from, Word flip, Word* to, int width) {
  constexpr int side = 16 / sizeof(Word);
  const int64_t words = from.row_bytes / sizeof(Word);
  const int64_t square_words = words / side * side;
  const int square_rows = from.rows / side * side;
  for (int row = 0; row < square_rows; row += side) {
    for (int64_t word = 0; word < square_words; word += side) {
      Word square[side][side];
      for (int r = 0; r < side; ++r) {
        std::memcpy(square[r], from.start + (row + r) * from.row_bytes + word * sizeof(Word), 16);
      }
#pragma GCC unroll 8
      for (int w = 0; w < side; ++w) {
#pragma GCC unroll 8
        for (int r = 0; r < side; ++r) to[(word + w) * width + row + r] = square[r][w] ^ flip;
      }
    }
  }
  for (int row = 0; row < from.rows; ++row) {
    const std::byte* start = from.start + row * from.row_bytes;
    for (int64_t word = row < square_rows ? square_words : 0; word < words; ++word) {
      to[word * width + row] = read_word<Word>(start + word * sizeof(Word)) ^ flip;
    }
    if (const size_t rest = from.row_bytes % sizeof(Word); rest != 0) {
      Word last = 0;
      std::memcpy(&last, start + words * sizeof(Word), rest);
      to[words * width + row] = last ^ flip;
    }
  }
}

// Moves four nibbles into the low halves of four bytes.
uint32_t spread_nibbles(uint32_t nibbles) {
  const uint32_t pairs = (nibbles | (nibbles << 8)) & 0x00ff00ffU;
  return (pairs | (pairs << 4)) & 0x0f0f0f0fU;
}

void pack_nibbles(const Source& from, uint32_t* to, int width) {
  const int half = width / 2;
  for (int row = 0; row < from.rows; ++row) {
    const std::byte* start = from.start + row * from.row_bytes;
    uint32_t* word = to + row % half;
    const int shift = row < half ? 0 : 4;
    int64_t i = 0;
    for (; i + 2 <= from.row_bytes; i += 2, word += half) {
      *word |= spread_nibbles(read_word<uint16_t>(start + i)) << shift;
    }
    if (i < from.row_bytes) *word |= spread_nibbles(read_word<uint8_t>(start + i)) << shift;
  }
}

std::vector<float> padded(std::span<const float> values, int64_t count) {
  std::vector<float> result(values.empty() ? 0 : count);
  std::copy(values.begin(), values.end(), result.begin());
  return result;
}

}  // namespace

HostPanels::HostPanels(const HostMatrix& matrix, const Tier& tier, Slabs& slabs)
    : Panels(matrix),
      width_(tier.floats.panel),
      bias_(matrix.format == WeightFormat::int8 ? tier.integers.weight_bias : 0),
      panels_(ceil_div(matrix.rows, width_)),
      depth_(quantised() ? round_up(matrix.columns, max_group) : matrix.columns),
      column_bytes_(width_ * traits_of(matrix.format).bits / 8),
      panel_bytes_(depth_ * column_bytes_) {
  if (format().group != 0) {
    const int64_t halves = depth_ / format().group * (format().has_offsets ? 2 : 1) * width_;
    panel_bytes_ += round_up(halves * sizeof(uint16_t), line_bytes);
  } else if (quantised()) {
    row_scales_ = padded(matrix.scales, panels_ * width_);
    row_offsets_ = padded(matrix.offsets, panels_ * width_);
  }
  if (matrix.order != 0) {
    require(fills_panels(matrix, tier), "pack",
            "a matrix of this shape cannot have been reordered");
    // Nothing writes to quantised panels.
    auto* start = const_cast<std::byte*>(matrix.data.data());
    memory_ = std::make_shared<HostBuffer>(matrix.data.size(), Bytes(matrix.owner, start));
    return;
  }
  memory_ =
      std::make_shared<HostBuffer>(panels_ * panel_bytes_, slabs.allocate(panels_ * panel_bytes_));
  for (int64_t panel = 0; panel < panels_; ++panel) {
    pack_panel(matrix, panel);
    if (format().group != 0) pack_group_scales(matrix, panel, tier.floats);
  }
}

size_t HostPanels::bytes() const {
  return panels_ * panel_bytes_ + (row_scales_.size() + row_offsets_.size()) * sizeof(float);
}

Tensor HostPanels::tiles() const {
  return Tensor::over(memory_, type(), {panels_, 1, depth_, width_}).transposed();
}

void HostPanels::pack_panel(const HostMatrix& matrix, int64_t panel) {
  // Writing in order first also brings the panel into the cache for the scattered writes.
  std::memset(data(panel, 0), bias_, depth_ * column_bytes_);
  if (matrix.data.empty()) return;
  const auto row_bytes = static_cast<int64_t>(matrix.row_bytes());
  const Source source{matrix.data.data() + panel * width_ * row_bytes, row_bytes,
                      static_cast<int>(std::min<int64_t>(width_, matrix.rows - panel * width_))};
  auto* words = reinterpret_cast<uint32_t*>(data(panel, 0));
  if (matrix.format == WeightFormat::f16) {
    transpose<uint16_t>(source, 0, reinterpret_cast<uint16_t*>(words), width_);
  } else if (matrix.format == WeightFormat::int4) {
    pack_nibbles(source, words, width_);
  } else {
    transpose<uint32_t>(source, bias_ * 0x01010101U, words, width_);
  }
}

void HostPanels::pack_group_scales(const HostMatrix& matrix, int64_t panel,
                                   const FloatKernels& kernels) {
  const int64_t groups = matrix.groups();
  const int64_t rows = std::min<int64_t>(width_, matrix.rows - panel * width_);
  for (int64_t group = 0; group < depth_ / matrix.group; ++group) {
    float values[2 * max_panel] = {};
    for (int64_t row = 0; row < rows && group < groups; ++row) {
      const int64_t index = (panel * width_ + row) * groups + group;
      values[row] = matrix.scales[index];
      if (format().has_offsets) values[width_ + row] = matrix.offsets[index];
    }
    kernels.narrow(values, group_scales(panel, group), (format().has_offsets ? 2 : 1) * width_);
  }
}

uint16_t* HostPanels::group_scales(int64_t panel, int64_t group) const {
  return reinterpret_cast<uint16_t*>(data(panel, depth_)) +
         group * (format().has_offsets ? 2 : 1) * width_;
}

QuantisedWeights HostPanels::weights(int64_t panel, int64_t column) const {
  const int group = format().group;
  return {.codes = reinterpret_cast<const uint8_t*>(data(panel, column)),
          .scales = group == 0 ? nullptr : group_scales(panel, column / group),
          .has_offsets = format().has_offsets,
          .nibbles = format().format == WeightFormat::int4,
          .group = group,
          .bias = bias_};
}

float HostPanels::code_at(int64_t panel, int output, int64_t column) const {
  const auto* step = reinterpret_cast<const uint8_t*>(data(panel, column / 4 * 4)) + column % 4;
  if (format().format == WeightFormat::int8) {
    return static_cast<int8_t>(step[4 * output] ^ bias_);
  }
  const int half = width_ / 2;
  return static_cast<float>(output < half ? step[4 * output] & 15 : step[4 * (output - half)] >> 4);
}

void HostPanels::decode(int64_t row, int64_t first_column, int64_t count, float* out) const {
  const int64_t panel = row / width_;
  const auto output = static_cast<int>(row % width_);
  const Format& shape = format();
  for (int64_t i = 0; i < count; ++i) {
    const int64_t column = first_column + i;
    if (shape.format == WeightFormat::f32) {
      out[i] = reinterpret_cast<const float*>(data(panel, column))[output];
    } else if (shape.format == WeightFormat::f16) {
      out[i] = from_half(reinterpret_cast<const uint16_t*>(data(panel, column))[output]);
    } else if (shape.group == 0) {
      out[i] = code_at(panel, output, column) * row_scales_[row] +
               (shape.has_offsets ? row_offsets_[row] : 0);
    } else {
      const uint16_t* scale = group_scales(panel, column / shape.group) + output;
      out[i] = code_at(panel, output, column) * from_half(*scale) +
               (shape.has_offsets ? from_half(scale[width_]) : 0);
    }
  }
}

}  // namespace harken::kernels::cpu
