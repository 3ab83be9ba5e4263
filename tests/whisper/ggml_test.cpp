#include "harken/kernels/half.h"
#include "whisper/fixture.h"

namespace harken::whisper {
namespace {

constexpr int width = 64;
constexpr int vocabulary = 51864;

std::string tensor(const std::string& name, const std::vector<int>& shape, int type = 1,
                   const std::string& block = std::string(64, '\0')) {
  std::string bytes = raw(int(shape.size())) + raw(int(name.size())) + raw(type);
  int count = 1;
  for (auto size = shape.rbegin(); size != shape.rend(); ++size) {
    bytes += raw(*size);
    count *= *size;
  }
  bytes += name;
  for (int i = 0; i < count / 32; ++i) bytes += block;
  return bytes;
}

// One layer each way, all zeros but for the last matrix, each of whose blocks is `block`.
std::string model_with(int type, const std::string& block, int file_type = 2007) {
  std::string bytes = "lmgg";
  for (const int size : {vocabulary, 1500, width, 1, 1, 448, width, 1, 1, 80, file_type, 80, 201}) {
    bytes += raw(size);
  }
  bytes += std::string(80 * 201 * 4UL, '\0') + raw(50257);
  for (int token = 0; token < 50257; ++token) bytes += raw(1) + static_cast<char>(token);

  const auto norm = [&](const std::string& name) {
    bytes += tensor(name + ".weight", {width}) + tensor(name + ".bias", {width});
  };
  const auto linear = [&](const std::string& name, int rows, int columns) {
    bytes += tensor(name + ".weight", {rows, columns}) + tensor(name + ".bias", {rows});
  };
  for (const std::string name :
       {"encoder.blocks.0.attn", "decoder.blocks.0.attn", "decoder.blocks.0.cross_attn"}) {
    norm(name + "_ln");
    for (const char* part : {".query", ".value", ".out"}) linear(name + part, width, width);
    bytes += tensor(name + ".key.weight", {width, width});
  }
  for (const char* name :
       {"encoder.blocks.0.mlp_ln", "decoder.blocks.0.mlp_ln", "encoder.ln_post", "decoder.ln"}) {
    norm(name);
  }
  linear("encoder.blocks.0.mlp.0", 4 * width, width);
  linear("encoder.blocks.0.mlp.2", width, 4 * width);
  linear("decoder.blocks.0.mlp.0", 4 * width, width);
  return bytes + tensor("encoder.conv1.weight", {width, 80, 3}) +
         tensor("encoder.conv1.bias", {width, 1}) +
         tensor("encoder.conv2.weight", {width, width, 3}) +
         tensor("encoder.conv2.bias", {width, 1}) +
         tensor("encoder.positional_embedding", {1500, width}) +
         tensor("decoder.positional_embedding", {448, width}) +
         tensor("decoder.token_embedding.weight", {vocabulary, width}) +
         tensor("decoder.blocks.0.mlp.2.bias", {width}) +
         tensor("decoder.blocks.0.mlp.2.weight", {width, 4 * width}, type, block);
}

int level(int index, int bits) { return (index * 37 + index / 16 * 5 + 3) % (1 << bits); }

std::string packed_levels(int bits) {
  std::string bytes;
  uint32_t fifths = 0;
  for (int i = 0; i < 32; ++i) {
    fifths |= uint32_t(level(i, bits) >> 4 & 1) << i;
    if (bits == 8) {
      bytes += static_cast<char>(level(i, bits) - 128);
    } else if (i < 16) {
      bytes += static_cast<char>((level(i, bits) & 15) | level(i + 16, bits) << 4);
    }
  }
  return bits == 5 ? raw(fifths) + bytes : bytes;
}

using Ggml = InFolder;

TEST_F(Ggml, DecodesEveryBlockTypeExactly) {
  struct Type {
    int id, bits;
    bool offset;
  };
  for (const auto [id, bits, offset] :
       {Type{2, 4, false}, {3, 4, true}, {6, 5, false}, {7, 5, true}, {8, 8, false}}) {
    const std::string block = raw(kernels::to_half(0.25F)) +
                              (offset ? raw(kernels::to_half(-3)) : "") + packed_levels(bits);
    const auto model = open_checkpoint(base::path_text(save("m.bin", model_with(id, block))));
    const auto row =
        row_of(model->matrix("decoder.layers.0.fc2.weight", width, 4 * width), width - 1);
    for (int i = 0; i < 4 * width; ++i) {
      const int q = level(i % 32, bits);
      ASSERT_EQ(row[i], offset ? 0.25F * q - 3 : 0.25F * (q - (1 << (bits - 1)))) << id << " " << i;
    }
    EXPECT_EQ(model->config().stored,
              bits == 4 ? kernels::WeightFormat::int4 : kernels::WeightFormat::int8);
    EXPECT_FALSE(model->config().multilingual);
  }
}

TEST_F(Ggml, NamesWhatItCannotRead) {
  const std::string block(34, '\0');
  EXPECT_TRUE(unopenable(save("m.bin", model_with(12, block)), "ggml type 12"));
  EXPECT_TRUE(unopenable(save("m.bin", model_with(8, block, 7)), "quantise it again"));
  const std::string whole = model_with(8, block);
  for (size_t length = 4; length < whole.size(); length += length / 2) {
    EXPECT_TRUE(unopenable(save("m.bin", whole.substr(0, length)), "truncated")) << length;
  }
  EXPECT_TRUE(unopenable(save("m.bin", whole.substr(0, whole.size() - 1)), "truncated"));
  for (const size_t field : {4, 12, 48, 52}) {
    EXPECT_TRUE(
        unopenable(save("m.bin", std::string(whole).replace(field, 4, raw(-5))), "damaged"));
  }
}

}  // namespace
}  // namespace harken::whisper
