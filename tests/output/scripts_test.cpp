// Subtitles in scripts that have no spaces, or that run from right to left.
#include <gtest/gtest.h>

#include <algorithm>

#include "samples.h"

namespace harken {
namespace {

Texts lines_of(const std::string& text, int width) {
  const Segment segment{.start = 0, .end = static_cast<double>(text.size()) / 100, .text = text};
  Texts lines;
  for (const Cue& cue : shape(transcript_of({segment}, 0), {.max_line_width = width})) {
    for (const auto& line : cue.lines) lines.push_back(text_of(line));
  }
  return lines;
}

// `marked` has a "|" wherever a line may end.
void expect_breaks_only_at_marks(const std::string& marked, int repeats, int narrowest) {
  std::string text;
  std::vector<size_t> allowed;
  for (int round = 0; round < repeats; ++round) {
    for (const char c : marked + '|') {
      if (c == '|') allowed.push_back(text.size());
      if (c != '|') text += c;
    }
  }
  for (int width = narrowest; width < narrowest + 12; ++width) {
    std::string shown;
    for (const std::string& line : lines_of(text, width)) {
      shown += line;
      ASSERT_LE(display_columns(line), width);
      ASSERT_TRUE(std::ranges::binary_search(allowed, shown.size())) << width << ": " << line;
    }
    ASSERT_EQ(shown, text);
  }
}

constexpr const char* thai =
    "วัน|นี้|เรา|จะ|เดิน|ทาง|ไป|เที่ยว|ที่|จังหวัด|เชียงใหม่|และ|แวะ|เยี่ยม|โรงเรียน|เก่า|ของ|เพื่อน";

TEST(Scripts, LinesBreakBetweenWords) {
  expect_breaks_only_at_marks(thai, 1, 10);
  expect_breaks_only_at_marks("ຂ້ອຍ|ຮັກ|ປະເທດ|ລາວ|ແລະ|ພາສາ|ລາວ|ຫຼາຍ", 2, 9);
  expect_breaks_only_at_marks("ខ្ញុំ|ស្រឡាញ់|ប្រទេស|កម្ពុជា|និង|ភាសា|ខ្មែរ", 2, 12);
  expect_breaks_only_at_marks("ကျွန်တော်|မြန်မာ|စကား|ပြော|တတ်|ပါ|တယ်", 2, 12);
  expect_breaks_only_at_marks("我们|明天|去|北京|参观|博物|馆，|然后|学习|历史。", 2, 8);
  expect_breaks_only_at_marks(
      "新しい|コミュニケーションプラットフォーム|を|東京|で|発表|し|ま|した。", 2, 34);
}

TEST(Scripts, WordsStayWholeThroughALongSegment) { expect_breaks_only_at_marks(thai, 200, 30); }

TEST(Scripts, ANameThatNoDictionaryHoldsStaysWhole) {
  expect_breaks_only_at_marks("昨日|シュヴァルツェネッガーベルク|さん|と|話した。", 3, 28);
}

TEST(Scripts, ACompoundThatIsWiderThanALineBreaksBetweenItsParts) {
  EXPECT_EQ(lines_of("コミュニケーションプラットフォーム", 24),
            (Texts{"コミュニケーション", "プラットフォーム"}));
}

TEST(Scripts, AMarkOfRepetitionStaysWithItsWord) {
  for (int width = 8; width < 30; ++width) {
    for (const std::string& line :
         lines_of("เราจะมาพูดถึงเรื่องต่าง ๆ ที่เกิดขึ้นในกรุงเทพ ฯ เมื่อวาน", width)) {
      EXPECT_FALSE(line.starts_with("ๆ") || line.starts_with("ฯ")) << width;
    }
  }
}

TEST(Scripts, SpacedScriptsBreakOnlyAtSpaces) {
  EXPECT_EQ(lines_of("a well-known and/or", 11), (Texts{"a", "well-known", "and/or"}));
  EXPECT_EQ(lines_of("안녕하세요 반갑습니다", 14), (Texts{"안녕하세요", "반갑습니다"}));
  EXPECT_EQ(lines_of("Vraiment tout ?", 13), (Texts{"Vraiment", "tout ?"}));
}

std::string embedded(const std::string& line) { return "\xE2\x80\xAB" + line + "\xE2\x80\xAC"; }

std::string subtitles(const std::string& text, Format format, int width = 42,
                      const std::string& speaker = "") {
  return render(transcript_of({by(speaker, spoken(text, 0))}), format,
                {.subtitles = {.max_line_width = width}});
}

TEST(Scripts, RightToLeftLinesAreEmbedded) {
  for (const std::string text :
       {"שלום, מה שלומך?", "كيف حالك اليوم.", "حال شما چطور است!", "ހާލު ކިހިނެއް.", "iPhone הוא טלפון.",
        "קניתי MacBook Pro Max.", "2024 הייתה שנה טובה."}) {
    for (const Format format : {Format::srt, Format::vtt, Format::lrc}) {
      EXPECT_NE(subtitles(text, format).find(embedded(text) + '\n'), std::string::npos) << text;
    }
    EXPECT_EQ(subtitles(text, Format::txt), text + '\n');
  }
}

TEST(Scripts, EachLineHasTheDirectionOfItsSentence) {
  EXPECT_TRUE(subtitles("קניתי את המחשב Chromebook.", Format::srt, 15)
                  .ends_with(embedded("קניתי את המחשב") + '\n' + embedded("Chromebook.") + "\n\n"));
  EXPECT_TRUE(subtitles("And so they said, שלום to all of us.", Format::vtt, 18)
                  .ends_with("\nAnd so they said,\n\xE2\x80\x8Eשלום to all of us.\n\n"));
}

TEST(Scripts, ASpeakersNameOpensARightToLeftLine) {
  EXPECT_TRUE(subtitles("שלום.", Format::srt, 42, "A").ends_with(embedded("A: שלום.") + "\n\n"));
  EXPECT_TRUE(
      subtitles("שלום.", Format::vtt, 42, "A").ends_with("\n<v A>" + embedded("שלום.") + "\n\n"));
}

}  // namespace
}  // namespace harken
