#include "models/whisper/files/checkpoint.h"

#include <fmt/core.h>

#include <cmath>

#include "harken/models.h"
#include "models/whisper/files/catalogue.h"
#include "models/whisper/files/converted.h"
#include "models/whisper/files/description.h"
#include "models/whisper/files/synthetic.h"
#include "whisper/fixture.h"

namespace harken::whisper {
namespace {

using kernels::WeightFormat;
using Heads = std::vector<std::pair<int, int>>;

// One layer each way, and a vocabulary of the 256 bytes and the special tokens.
ModelConfig small_shape() {
  return {.width = 64,
          .hidden = 128,
          .encoder_layers = 1,
          .decoder_layers = 1,
          .mel_bins = 80,
          .vocabulary = 1864};
}

template <class Value>
void add(checkpoint::SafetensorsWriter& writer, const std::string& name, const char* type,
         std::vector<int64_t> shape, const std::vector<Value>& values) {
  writer.add(name, {type, std::move(shape), std::as_bytes(std::span(values))});
}

// Every tensor but `skipped`, filled with 0.5 in bf16.
void add_halves(checkpoint::SafetensorsWriter& writer, const std::string& prefix,
                const std::string& skipped) {
  for (const auto& [name, rows, columns] : tensor_shapes(small_shape())) {
    if (name == skipped) continue;
    const int64_t count = std::max<int64_t>(rows, 1) * columns;
    add(writer, prefix + name, "BF16", rows == 0 ? std::vector{count} : std::vector{rows, columns},
        std::vector<uint16_t>(count, 0x3f00));
  }
}

class Folder : public InFolder {
 protected:
  Folder() {
    save_config("");
    std::string table;
    for (int byte = 0, spare = 256; byte < 256; ++byte) {
      const bool prints = (byte > 32 && byte < 127) || (byte > 160 && byte != 173);
      table += fmt::format(R"("\u{:04x}": {},)", prints ? byte : spare++, byte);
    }
    save("vocab.json", "{" + table + R"("<|endoftext|>": 256})");
    save_weights("model.safetensors");
  }

  // Later keys replace earlier ones.
  void save_config(const std::string& more) {
    save("config.json", R"({"model_type": "whisper", "d_model": 64, "vocab_size": 1864,
        "encoder_layers": 1, "encoder_attention_heads": 1, "encoder_ffn_dim": 128,
        "decoder_layers": 1, "decoder_attention_heads": 1, "decoder_ffn_dim": 128)" +
                            more + "}");
  }
  void save_weights(const std::string& name) {
    checkpoint::SafetensorsWriter writer(folder / name, 16000);
    add_halves(writer, "model.", "");
    writer.commit({});
  }
  [[nodiscard]] std::shared_ptr<const Checkpoint> open() const {
    return open_checkpoint(base::path_text(folder));
  }
};

TEST_F(Folder, GivesMatricesThatOutliveIt) {
  const auto matrix = open()->matrix("encoder.layers.0.fc1.weight", 128, 64);
  EXPECT_EQ(row_of(matrix, 127), std::vector(64, 0.5F));
  EXPECT_TRUE(
      refuses([&] { return open()->matrix("encoder.layers.0.fc1.weight", 64, 128); }, "64 by 128"));
  EXPECT_EQ(open_checkpoint(base::path_text(folder / "model.safetensors"))->config().width, 64);
}

TEST_F(Folder, PrefersTheGenerationFileAndDropsWhatCannotBeMeant) {
  save_config(R"(, "suppress_tokens": [1], "begin_suppress_tokens": [32, 50257])");
  save("generation_config.json",
       "\xEF\xBB\xBF{\r\n\"suppress_tokens\": [-1, 7, 256], \"alignment_heads\": [[25, 6]]}\r\n");
  const ModelConfig config = open()->config();
  EXPECT_EQ(config.suppressed, (std::vector{7, 257, 357, 358, 359, 360, 361}));
  EXPECT_EQ(config.suppressed_first, (std::vector{32, 256}));
  EXPECT_EQ(config.alignment_heads, (Heads{{0, 0}}));
}

TEST_F(Folder, NamesWhatIsWrongWithItsConfiguration) {
  for (const auto& [change, words] : std::vector<std::pair<std::string, std::string>>{
           {R"("model_type": "bert")", "its type is 'bert'"},
           {R"("d_model": "wide")", "d_model"},
           {R"("d_model": 4294967360)", "d_model"},
           {R"("suppress_tokens": [1e300])", "suppress_tokens"},
           {R"("encoder_layers": 1000000)", "outside 1 to 128"},
           {R"("encoder_layers": 2)", "lacks the tensor encoder.layers.1"},
           {R"("encoder_attention_heads": 2)", "2 encoder heads"},
           {R"("max_source_positions": 750)", "750 audio positions"},
           {R"("num_mel_bins": 128)", "encoder.conv1.weight is not 64 by 384"},
           {R"("vocab_size": 51865)", "tokenizer may belong to another model"},
           {R"("tie_word_embeddings": false)", "output layer"},
           {"", "not a JSON object"}}) {
    save_config("," + change);
    EXPECT_TRUE(unopenable(folder, words)) << change;
  }
}

TEST_F(Folder, NamesAMissingOrDamagedFile) {
  std::filesystem::remove(folder / "vocab.json");
  EXPECT_TRUE(unopenable(folder, "neither vocab.json nor tokenizer.json"));
  std::filesystem::resize_file(folder / "model.safetensors", 100000);
  EXPECT_TRUE(unopenable(folder, "model.safetensors is truncated"));
  save("model.safetensors", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_TRUE(unopenable(folder, "git lfs pull"));
  std::filesystem::remove(folder / "model.safetensors");
  EXPECT_TRUE(unopenable(folder, "lacks model.safetensors"));
  save("model.safetensors.index.json", R"({"weight_map": {"a": "../elsewhere.safetensors"}})");
  EXPECT_TRUE(unopenable(folder, "not a safetensors file beside it"));
  std::filesystem::remove(folder / "config.json");
  EXPECT_TRUE(unopenable(folder, "no config.json"));
}

TEST_F(Folder, IsNotConvertedOverItself) {
  const auto convert = [&] {
    convert_model(base::path_text(folder), Weights::int8, folder / "model.safetensors");
  };
  EXPECT_TRUE(refuses(convert, "own weights", ErrorCode::invalid_argument));
}

using ModelFile = InFolder;

TEST_F(ModelFile, NamesOtherKindsOfFile) {
  EXPECT_TRUE(unopenable(save("a", ""), "is empty"));
  EXPECT_TRUE(unopenable(save("a", "GGUF\3 and so on"), "GGUF"));
  EXPECT_TRUE(unopenable(save("a", "PK\3\4 and so on"), "PyTorch"));
  EXPECT_TRUE(unopenable(save("a", "<!DOCTYPE html>"), "web page"));
  EXPECT_TRUE(unopenable(save("a", raw(6) + "\x0c?WhisperSpec"), "CTranslate2"));
  EXPECT_TRUE(unopenable(save("a", "RIFF1234WAVEfmt "), "neither a safetensors nor a ggml file"));
  EXPECT_TRUE(unopenable(folder / "absent", "no model file or folder"));
  EXPECT_TRUE(unopenable("huge", "unknown model 'huge'"));
  EXPECT_TRUE(unopenable("synthetic:huge", "unknown model 'huge'"));
}

TEST_F(ModelFile, KeepsEverythingThroughConversion) {
  ModelConfig shape = small_shape();
  shape.vocabulary = v3_vocabulary;
  const auto source = synthetic_checkpoint(shape);
  for (const auto format :
       {WeightFormat::f32, WeightFormat::f16, WeightFormat::int8, WeightFormat::int4}) {
    write_converted(*source, format, folder / "m");
    const auto copy = open_checkpoint(base::path_text(folder / "m"));
    EXPECT_EQ(copy->config().stored, format);
    EXPECT_EQ(copy->config().suppressed, source->config().suppressed);
    EXPECT_EQ(copy->config().alignment_heads, source->config().alignment_heads);
    EXPECT_EQ(copy->tokenizer()->special().first_timestamp, 50365);
    EXPECT_EQ(copy->tokenizer()->piece(50256), source->tokenizer()->piece(50256));
    for (const auto& [name, rows, columns] : tensor_shapes(shape)) {
      if (rows == 0) {
        EXPECT_EQ(copy->floats(name, columns), source->floats(name, columns)) << name;
      } else {
        const auto expected = convert(source->matrix(name, rows, columns).band(rows - 1, 1),
                                      format_for(name, format));
        EXPECT_EQ(row_of(copy->matrix(name, rows, columns), rows - 1), row_of(expected, 0)) << name;
      }
    }
  }
}

// Written from the specification, not by our writer, so that later releases must go on reading it.
TEST_F(ModelFile, OpensVersionOneAndRefusesLaterOnes) {
  const std::string name = "decoder.layers.0.fc2.weight";
  const auto write = [&](const char* version) {
    checkpoint::SafetensorsWriter writer(folder / "m", 16000);
    add_halves(writer, "", name);
    add(writer, name, "U8", {64, 64}, std::vector<uint8_t>(4096, 0x31));
    add(writer, name + ".scales", "F16", {64, 4}, std::vector<uint16_t>(256, 0x4000));
    add(writer, name + ".offsets", "F16", {64, 4}, std::vector<uint16_t>(256, 0xbc00));
    add(writer, "alignment_heads", "I32", {2}, std::vector{0, 0});
    add(writer, "tokens.suppressed", "I32", {1}, std::vector{5});
    add(writer, "tokens.suppressed_first", "I32", {1}, std::vector{32});
    add(writer, "tokens.lengths", "I32", {256}, std::vector(256, 1));
    add(writer, "tokens.bytes", "U8", {256}, std::vector(256, 'x'));
    writer.commit({{"harken_format", version},
                   {"synthetic", "0"},
                   {"no_timestamps", "362"},
                   {"width", "64"},
                   {"hidden", "128"},
                   {"encoder_layers", "1"},
                   {"decoder_layers", "1"},
                   {"mel_bins", "80"},
                   {"vocabulary", "1864"}});
  };
  write("1");
  const std::vector<float> row =
      row_of(open_checkpoint(base::path_text(folder / "m"))->matrix(name, 64, 128), 63);
  EXPECT_EQ(row[126], 1);
  EXPECT_EQ(row[127], 5);
  write("2");
  EXPECT_TRUE(unopenable(folder / "m", "format version 2"));
}

TEST(Synthetic, HasEachLayoutsTokensAndAbilities) {
  struct Layout {
    const char* name;
    int end, transcribe, no_speech, first_timestamp, mel_bins;
    bool multilingual, translates;
  };
  for (const Layout& layout : {Layout{"tiny.en", 50256, 50358, 50361, 50363, 80, false, false},
                               Layout{"Base ", 50257, 50359, 50362, 50364, 80, true, true},
                               Layout{"large", 50257, 50360, 50363, 50365, 128, true, true},
                               Layout{"turbo", 50257, 50360, 50363, 50365, 128, true, false}}) {
    SCOPED_TRACE(layout.name);
    const auto model = open_checkpoint(std::string("synthetic:") + layout.name);
    const SpecialTokens special = model->tokenizer()->special();
    EXPECT_EQ(special.end, layout.end);
    EXPECT_EQ(special.transcribe, layout.transcribe);
    EXPECT_EQ(special.no_speech, layout.no_speech);
    EXPECT_EQ(special.first_timestamp, layout.first_timestamp);
    EXPECT_EQ(model->config().mel_bins, layout.mel_bins);
    EXPECT_EQ(model->config().multilingual, layout.multilingual);
    EXPECT_EQ(model->config().translates, layout.translates);
  }
}

TEST(Synthetic, WeightsAreRepeatableDistinctAndOfModestSize) {
  const auto first_row = [](const char* name) {
    return row_of(open_checkpoint("synthetic:tiny")->matrix(name, 384, 384), 0);
  };
  const std::vector<float> row = first_row("a");
  EXPECT_EQ(row, first_row("a"));
  EXPECT_NE(row, first_row("b"));
  double squares = 0;
  for (const float value : row) squares += value * value;
  EXPECT_NEAR(std::sqrt(squares), 0.7, 0.1);
}

}  // namespace
}  // namespace harken::whisper
