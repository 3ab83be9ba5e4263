#include "checkpoint/safetensors.h"

#include "whisper/fixture.h"

namespace harken::whisper {
namespace {

std::string file_of(const std::string& header, const std::string& data) {
  return raw(uint64_t{header.size()}) + header + data;
}

checkpoint::Safetensors parse(const std::string& bytes) {
  return {std::as_bytes(std::span(bytes)), "file"};
}

std::string three_tensors() {
  return file_of(R"({"__metadata__": {"k": "v"},
                     "a": {"dtype": "F32", "shape": [1, 1], "data_offsets": [0, 4]},
                     "b": {"dtype": "F16", "shape": [], "data_offsets": [4, 6]},
                     "c": {"dtype": "BF16", "shape": [1], "data_offsets": [6, 8]}} )",
                 raw(1.5F) + raw(uint16_t{0xc100}) + raw(uint16_t{0x4040}));
}

TEST(Safetensors, ReadsEachFloatType) {
  const std::string bytes = three_tensors();
  const checkpoint::Safetensors file = parse(bytes);
  EXPECT_EQ(file.floats("a", 1), std::vector{1.5F});
  EXPECT_EQ(file.floats("b", 1), std::vector{-2.5F});
  EXPECT_EQ(file.floats("c", 1), std::vector{3.0F});
  EXPECT_EQ(file.metadata(), (checkpoint::Metadata{{"k", "v"}}));
  EXPECT_TRUE(refuses([&] { return file.floats("a", 2); }, "holds 1 values, not 2"));
  EXPECT_TRUE(refuses([&] { return file.floats("d", 1); }, "lacks the tensor d"));
}

TEST(Safetensors, NamesTruncationAtEveryLength) {
  const std::string bytes = three_tensors();
  for (size_t length = 0; length < bytes.size(); ++length) {
    EXPECT_TRUE(refuses([&] { parse(bytes.substr(0, length)); }, "truncated")) << length;
  }
}

TEST(Safetensors, RefusesSizesThatDoNotAddUp) {
  for (const std::string entry : {
           R"("shape": [2], "data_offsets": [0, 4])",
           R"("shape": [-1, -1], "data_offsets": [0, 4])",
           R"("shape": [4611686018427387905], "data_offsets": [0, 4])",
           R"("shape": [0, 4611686018427387905, 8], "data_offsets": [0, 0])",
           R"("shape": [1e300], "data_offsets": [0, 4])",
           R"("shape": [1], "data_offsets": [4, 0])",
           R"("shape": [1], "data_offsets": [0])",
           R"("shape": "1", "data_offsets": [0, 4])",
       }) {
    const std::string bytes = file_of(R"({"a": {"dtype": "F32", )" + entry + "}}", "1234");
    EXPECT_TRUE(refuses([&] { parse(bytes); }, "damaged")) << entry;
  }
  EXPECT_TRUE(refuses([] { parse(raw(~uint64_t{0}) + "{}"); }, "limit"));
  const std::string nested = "{\"a\":" + std::string(200000, '[') + std::string(200000, ']') + "}";
  EXPECT_TRUE(refuses([&] { parse(file_of(nested, "")); }, "damaged"));
}

}  // namespace
}  // namespace harken::whisper
