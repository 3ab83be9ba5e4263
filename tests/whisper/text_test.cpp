#include "harken/languages.h"
#include "models/whisper/files/vocabulary.h"
#include "whisper/fixture.h"

namespace harken::whisper {
namespace {

using Tokens = std::vector<int>;

// Bytes are their own ids.
Tokenizer toy_tokenizer() {
  std::vector<std::string> pieces(256);
  for (int byte = 0; byte < 256; ++byte) pieces[byte] = static_cast<char>(byte);
  pieces.insert(pieces.end(), {"bc", "ab", "aa", "bcd", " a"});
  return {pieces, {.end = 261}};
}

TEST(Tokenizer, MergesByRankAndThenFromTheLeft) {
  const Tokenizer tokenizer = toy_tokenizer();
  EXPECT_EQ(tokenizer.encode("abcd"), (Tokens{'a', 259}));
  EXPECT_EQ(tokenizer.encode("aaa"), (Tokens{258, 'a'}));
  EXPECT_EQ(tokenizer.encode("a  a"), (Tokens{'a', ' ', 260}));
  EXPECT_EQ(tokenizer.encode(""), Tokens{});
}

TEST(Tokenizer, EncodesOneVeryLongWord) {
  EXPECT_EQ(toy_tokenizer().encode(std::string(400000, 'a')), Tokens(200000, 258));
}

TEST(Tokenizer, KeepsOnlyWholeCharactersAndTextTokens) {
  const Tokenizer tokenizer = toy_tokenizer();
  EXPECT_EQ(tokenizer.decode(Tokens{0xe4, 0xb8, 261, 0xad, -1, 'x', 9999}), "中x");
  EXPECT_EQ(tokenizer.decode(Tokens{0xad, 'x', 0xed, 0xa0, 0x80, 0xc0, 0x80, 0xe4, 0xb8}), "x");
  EXPECT_EQ(tokenizer.encode("x\xff\xe4y"), (Tokens{'x', 'y'}));
}

TEST(Languages, AreFoundAsPeopleTypeThem) {
  for (const char* typed : {"de", "DE", " German\r\n", "de-AT", "de_DE.UTF-8", "\uFEFFde"}) {
    EXPECT_EQ(language_code(typed), "de") << typed;
  }
  EXPECT_EQ(language_code("Haitian Creole"), "ht");
  EXPECT_EQ(language_code("Mandarin"), "zh");
  EXPECT_EQ(language_code("nb-NO"), "no");
  EXPECT_TRUE(refuses([] { language_code("Klingon"); }, "'Klingon'", ErrorCode::invalid_argument));
  EXPECT_TRUE(refuses([] { language_code(""); }, "unknown language", ErrorCode::invalid_argument));
}

using Vocabulary = InFolder;

TEST_F(Vocabulary, IsReadFromEitherFile) {
  const std::string table = R"({"\u0120a": 1, "ä¸Ń": 0, "": 2, "<|endoftext|>": 3})";
  const std::vector<std::string> expected{"中", " a", ""};
  EXPECT_EQ(read_vocabulary(save("vocab.json", "\xEF\xBB\xBF" + table + "\r\n")), expected);
  const std::string tokenizer =
      R"({"added_tokens": [{"id": 3}], "model": {"type": "BPE", "vocab": )";
  EXPECT_EQ(read_vocabulary(save("tokenizer.json", tokenizer + table + "}}")), expected);
}

TEST_F(Vocabulary, RefusesWhatIsNoWholeTable) {
  for (const char* text :
       {R"({"a": 0, "b")", R"({"a": 0, "b": 2})", R"({"a": 0, "b": 0})", R"({"a": 99999999999})",
        R"({"中": 0})", R"({"a": -1})", R"({"a": {}})"}) {
    EXPECT_TRUE(refuses([&] { read_vocabulary(save("vocab.json", text)); }, "damaged")) << text;
  }
}

}  // namespace
}  // namespace harken::whisper
