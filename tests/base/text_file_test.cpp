#include "base/text_file.h"

#include <gtest/gtest.h>

#include "harken/error.h"
#include "harken/output.h"

namespace harken {
namespace {

template <typename Unit>
std::string saved(std::basic_string_view<Unit> text, bool big_endian) {
  std::string bytes;
  for (const Unit unit : Unit{0xFEFF} + std::basic_string<Unit>(text)) {
    for (size_t byte = 0; byte < sizeof(Unit); ++byte) {
      bytes += static_cast<char>(unit >> 8 * (big_endian ? sizeof(Unit) - 1 - byte : byte));
    }
  }
  return bytes;
}

std::string utf16(std::u16string_view text, bool big_endian = false) {
  return saved(text, big_endian);
}

TEST(TextFile, EveryMarkGivesTheSameText) {
  std::string expected;
  std::u16string narrow;
  std::u32string wide;
  for (int count = 0; count < 5000; ++count) {
    expected += "Zoë 語 🚀\r\n";
    narrow += u"Zoë 語 🚀\r\n";
    wide += U"Zoë 語 🚀\r\n";
  }
  for (const std::string& bytes :
       {expected, "\xEF\xBB\xBF" + expected, utf16(narrow), utf16(narrow, true),
        saved<char32_t>(wide, false), saved<char32_t>(wide, true)}) {
    EXPECT_TRUE(base::decode_text(bytes) == expected);
  }
  EXPECT_EQ(base::decode_text(""), "");
  EXPECT_EQ(base::decode_text(utf16(u"")), "");
}

TEST(TextFile, PlainLettersAreNeverAMark) { EXPECT_EQ(base::decode_text("+/v8key"), "+/v8key"); }

TEST(TextFile, BytesThatAreNotTextAreRefusedWithTheirLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"a\nZo\xEB\nb", "line 2 is not UTF-8"},
      {"a\nb\n\xE8\xAA", "line 3 is not UTF-8"},
      {utf16(u"a\nb").substr(2), "line 1 is not UTF-8"},
      {utf16(u"a\nb") + 'c', "line 2 is not UTF-16"},
      {utf16(std::u16string(3000, u'\n') + char16_t{0xD800} + u"a\n"), "line 3001 is not UTF-16"},
  };
  for (const auto& [bytes, cause] : cases) {
    try {
      base::decode_text(bytes);
      ADD_FAILURE() << "accepted: " << cause;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::bad_input);
      EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
    }
  }
}

TEST(TextFile, ATranscriptIsReadFromItsBytes) {
  for (const bool big_endian : {false, true}) {
    const auto bytes = utf16(uR"({"segments": [{"start": 0, "end": 1, "text": "é"}]})", big_endian);
    EXPECT_EQ(parse_transcript(bytes).text(), "é");
  }
}

}  // namespace
}  // namespace harken
