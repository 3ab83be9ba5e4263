// The file is a magic number, eleven sizes, mel filters, tokens and then tensors, all unaligned.
// A quantised block of 32 weights is an f16 scale, an f16 offset in the "_1" types, 32 fifth bits
// in the 5-bit types, and then 32 bytes, or 16 that each hold weights i (low) and i + 16 (high).
#include "models/whisper/files/ggml.h"

#include <array>
#include <cstring>

#include "checkpoint/bad_model.h"
#include "checkpoint/limits.h"
#include "harken/kernels/half.h"
#include "models/whisper/files/stored.h"

namespace harken::whisper {
namespace {

using kernels::HostMatrix;
using kernels::WeightFormat;

constexpr std::string_view magic = "lmgg";
constexpr int block = 32;
constexpr int block_layout_version = 2;

struct Quantisation {
  int id = 0;
  const char* name = nullptr;
  int bits = 0;
  bool has_offset = false;

  [[nodiscard]] int block_bytes() const { return (has_offset ? 4 : 2) + bits * block / 8; }
  [[nodiscard]] WeightFormat format() const {
    return bits == 4 ? WeightFormat::int4 : WeightFormat::int8;
  }
};

constexpr Quantisation quantisations[] = {{2, "q4_0", 4, false},
                                          {3, "q4_1", 4, true},
                                          {6, "q5_0", 5, false},
                                          {7, "q5_1", 5, true},
                                          {8, "q8_0", 8, false}};

template <class Value>
Value load(const std::byte*& at) {
  Value value;
  std::memcpy(&value, at, sizeof value);
  at += sizeof value;
  return value;
}

// Writes a block's weights in HostMatrix's layout.
void unpack_weights(const Quantisation& type, const std::byte* in, uint8_t* out) {
  if (type.bits == 8) {
    std::memcpy(out, in, block);
    return;
  }
  constexpr int half = block / 2;
  const uint32_t fifths = type.bits == 5 ? load<uint32_t>(in) : 0;
  const auto pairs = load<std::array<uint8_t, half>>(in);
  std::array<uint8_t, block> low{};
  for (int i = 0; i < half; ++i) {
    low[i] = pairs[i] & 15;
    low[i + half] = pairs[i] >> 4;
  }
  if (type.bits == 4) {
    for (int i = 0; i < half; ++i) out[i] = low[2 * i] | low[2 * i + 1] << 4;
    return;
  }
  const int zero = type.has_offset ? 0 : 16;
  for (int i = 0; i < block; ++i) out[i] = (low[i] | (fifths >> i & 1) << 4) - zero;
}

HostMatrix unpack(const Quantisation& type, const checkpoint::TensorView& view) {
  struct Unpacked {
    std::vector<uint8_t> weights;
    std::vector<float> scales;
    std::vector<float> offsets;
  };
  const int64_t blocks = view.count() / block;
  const int64_t bytes_each = type.bits == 4 ? block / 2 : block;
  const auto out = std::make_shared<Unpacked>();
  out->weights.resize(blocks * bytes_each);
  out->scales.resize(blocks);
  if (type.has_offset || type.bits == 4) out->offsets.resize(blocks);
  for (int64_t i = 0; i < blocks; ++i) {
    const std::byte* in = &view.bytes[i * type.block_bytes()];
    out->scales[i] = kernels::from_half(load<uint16_t>(in));
    if (type.has_offset) {
      out->offsets[i] = kernels::from_half(load<uint16_t>(in));
    } else if (type.bits == 4) {
      out->offsets[i] = -8 * out->scales[i];
    }
    unpack_weights(type, in, &out->weights[i * bytes_each]);
  }
  return {.format = type.format(),
          .data = std::as_bytes(std::span(out->weights)),
          .group = block,
          .scales = out->scales,
          .offsets = out->offsets,
          .owner = out};
}

class Parser {
 public:
  Parser(std::shared_ptr<const base::MappedFile> file, const std::string& name)
      : file_(std::move(file)), rest_(file_->bytes()), name_(name) {}

  std::unique_ptr<Checkpoint> parse() {
    take(magic.size());
    Stated stated{.shape = read_shape()};
    const int64_t filters = size("number of mel filters", checkpoint::model_limits::mel_bins);
    take(filters * size("mel filter length", 1 << 16) * sizeof(float));
    stated.pieces.resize(size("number of tokens", checkpoint::model_limits::vocabulary));
    for (std::string& piece : stated.pieces) {
      piece = base::as_text(take(size("token length", checkpoint::model_limits::token_bytes)));
    }
    // Converters differ on whether the end token, and the empty one before it, are listed.
    const int count = text_token_count(stated.shape.vocabulary);
    if (std::ssize(stated.pieces) < count - 1) {
      checkpoint::bad_model("{} is damaged: it lists only {} tokens", name_, stated.pieces.size());
    }
    stated.pieces.resize(count);

    StoredTensors tensors;
    while (!rest_.empty()) {
      if (tensors.size() == checkpoint::model_limits::tensors) {
        checkpoint::bad_model("{} has more than {} tensors", name_,
                              checkpoint::model_limits::tensors);
      }
      read_tensor(tensors);
    }
    file_->release(file_->bytes());
    return stored_checkpoint(std::move(stated), std::move(tensors));
  }

 private:
  std::span<const std::byte> take(uint64_t count) {
    if (count > rest_.size())
      checkpoint::bad_model("{} is truncated; download or copy it again", name_);
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  int integer() {
    const std::byte* at = take(sizeof(int32_t)).data();
    return load<int32_t>(at);
  }

  int size(std::string_view what, int64_t limit) {
    const int value = integer();
    if (value < 0 || value > limit) {
      checkpoint::bad_model("{} is damaged or not a Whisper model: a {} of {}", name_, what, value);
    }
    return value;
  }

  ModelConfig read_shape() {
    ModelConfig shape{.name = name_};
    FixedSizes fixed;
    int text_width = 0;
    for (int* field : {&shape.vocabulary, &fixed.audio_positions, &shape.width,
                       &fixed.encoder_heads, &shape.encoder_layers, &fixed.text_positions,
                       &text_width, &fixed.decoder_heads, &shape.decoder_layers, &shape.mel_bins}) {
      *field = size("dimension", checkpoint::model_limits::vocabulary);
    }
    shape.hidden = 4 * shape.width;
    fixed.decoder_hidden = 4 * text_width;
    check_fixed_sizes(shape, fixed);
    layout_version_ = integer() / 1000;
    return shape;
  }

  [[nodiscard]] const Quantisation& quantisation(int id) const {
    const auto* type = std::ranges::find(quantisations, id, &Quantisation::id);
    if (type == std::end(quantisations)) {
      checkpoint::bad_model(
          "{} uses ggml type {}; Harken reads f32, f16, q4_0, q4_1, q5_0, q5_1 and q8_0", name_,
          id);
    }
    if (layout_version_ != block_layout_version) {
      checkpoint::bad_model("{} has version {} of ggml's quantisation, not {}; quantise it again",
                            name_, layout_version_, block_layout_version);
    }
    return *type;
  }

  void read_tensor(StoredTensors& tensors) {
    StoredTensor tensor{.file = file_};
    checkpoint::TensorView& view = tensor.view;
    view.shape.resize(size("tensor rank", 3));
    const int name_length = size("name length", 256);
    const int id = integer();
    for (auto length = view.shape.rbegin(); length != view.shape.rend(); ++length) {
      *length = size("tensor dimension", checkpoint::model_limits::vocabulary);
    }
    const std::string name = from_openai_name(std::string(base::as_text(take(name_length))));
    if (id == 0 || id == 1) {
      view.type = id == 0 ? "F32" : "F16";
      view.bytes = take(view.count() * (id == 0 ? 4 : 2));
    } else {
      const Quantisation& type = quantisation(id);
      if (view.shape.empty() || view.shape.back() % block != 0) {
        checkpoint::bad_model("{} is damaged: the rows of tensor {} are not whole blocks", name_,
                              name);
      }
      view.type = type.name;
      view.bytes = take(view.count() / block * type.block_bytes());
      tensor.format = type.format();
      tensor.unpack = [&type](const checkpoint::TensorView& packed) {
        return unpack(type, packed);
      };
    }
    if (!tensors.emplace(name, std::move(tensor)).second) {
      checkpoint::bad_model("{} is damaged: it holds the tensor '{}' twice", name_, name);
    }
  }

  std::shared_ptr<const base::MappedFile> file_;
  std::span<const std::byte> rest_;
  const std::string& name_;
  int layout_version_ = 0;
};

}  // namespace

bool is_ggml(std::span<const std::byte> bytes) { return base::as_text(bytes).starts_with(magic); }

std::unique_ptr<Checkpoint> open_ggml(const std::shared_ptr<const base::MappedFile>& file,
                                      const std::string& name) {
  return Parser(file, name).parse();
}

}  // namespace harken::whisper
