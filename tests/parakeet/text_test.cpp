// What Parakeet does on the host: samples, hotwords, spelling, phrases and the language.
#include "models/parakeet/text.h"

#include <gtest/gtest.h>

#include <cmath>

#include "models/parakeet/hotwords.h"
#include "models/parakeet/languages.h"
#include "models/parakeet/network.h"
#include "models/parakeet/samples.h"

namespace harken::parakeet {
namespace {

using runtime::Token;
using Pieces = std::vector<std::string>;

// Each takes 0.4 s.
std::vector<Token> tokens_of(const Pieces& pieces) {
  std::vector<Token> tokens;
  for (const std::string& piece : pieces) {
    const double start = 0.4 * static_cast<double>(tokens.size());
    tokens.push_back({.bytes = piece, .span = {start, start + 0.4}});
  }
  return tokens;
}

std::string text_of(const std::vector<Token>& tokens) {
  std::string text;
  for (const Token& token : tokens) text += token.bytes;
  return text;
}

float bonus(const char* typed, const Pieces& pieces) {
  const Hotwords hotwords(typed);
  Hotwords::Match match;
  for (const std::string& piece : pieces) match = hotwords.after(match, piece);
  return match.bonus;
}

TEST(Hotwords, PayForAWholeWordHoweverItIsCutOrTyped) {
  const float whole = bonus("Žižek", {" Žižek", "."});
  EXPECT_GT(whole, 0);
  EXPECT_EQ(bonus("Žižek", {" the", " ž", "iž", "ek", " of"}), whole);
  EXPECT_EQ(bonus("\xEF\xBB\xBF\"Kant\";\r\n  ŽIŽEK.", {" Žižek", "'s"}), whole);
  EXPECT_EQ(bonus("Žižek", {" Žižek", " Žižek", "."}), 2 * whole);
}

TEST(Hotwords, TakeBackWhatIsLeftUnfinished) {
  EXPECT_GT(bonus("Annapurna", {" Anna"}), 0);
  EXPECT_EQ(bonus("Annapurna", {" Anna", " went"}), 0);
  EXPECT_EQ(bonus("Anna", {" Anna", "ls", "."}), 0);
  EXPECT_EQ(bonus("Anna", {" Sav", "anna", "."}), 0);
  EXPECT_EQ(bonus("Lord of the Flies", {" of", " the", " sea"}), 0);
  EXPECT_EQ(bonus("Lord of the Flies", {" Lord", " of", " war"}), bonus("Lord", {" Lord", "."}));
}

TEST(Hotwords, GiveTheirCapitals) {
  std::vector<Token> tokens = tokens_of({" Open", "cl", " is", " opencl", "ever"});
  Hotwords("OpenCL, open").respell(tokens);
  EXPECT_EQ(text_of(tokens), " OpenCL is openclever");
  tokens = tokens_of({" your", " country", " can", " ask", " will"});
  tokens.back().logprob = -2;
  Hotwords("Country Music Hall, CAN, Will").respell(tokens);
  EXPECT_EQ(text_of(tokens), " your country can ask Will");
}

TEST(Hotwords, WeighLessInALongList) {
  std::string many = "Kant";
  for (int i = 0; i < 500; ++i) many += ", name" + std::to_string(i);
  EXPECT_LT(bonus(many.c_str(), {" Kant", "."}), bonus("Kant", {" Kant", "."}) / 3);
}

TEST(Text, SpellsTheLettersThatTheVocabularyLacks) {
  std::vector<Token> tokens = tokens_of({".", " τη", "<unk>", " ещ", "<unk>", " ", "<unk>", "a"});
  tidy(tokens);
  EXPECT_EQ(text_of(tokens), " της ещё a");
}

TEST(Text, EndsPhrasesAtSentencesAndAtGaps) {
  std::vector<Token> tokens = tokens_of({" Mr", ".", " Lee", " is", " here", ".", " So", " late"});
  tokens.back().span = {9, 9.4};
  tidy(tokens);
  Pieces phrases;
  for (const runtime::Phrase& phrase : report(tokens, {}, {"en"}).phrases)
    phrases.push_back(text_of(phrase.tokens));
  EXPECT_EQ(phrases, (Pieces{" Mr. Lee is here.", " So", " late"}));
}

TEST(Text, IsMixedWhenItsSentencesShowTwoLanguages) {
  const auto is_mixed = [](const Pieces& second) {
    Pieces pieces{" The", " train", " leaves", " at", " nine", " and", " we", " are", " late", "."};
    pieces.insert(pieces.end(), second.begin(), second.end());
    return report(tokens_of(pieces), {}, european_languages()).mixed;
  };
  EXPECT_FALSE(is_mixed({" We", " should", " not", " have", " waited", " for", " them", "."}));
  EXPECT_TRUE(is_mixed({" Wir", " sollten", " nicht", " auf", " die", " anderen", " warten", "."}));
}

TEST(Language, IsReadFromASentence) {
  const std::vector<std::pair<std::string, std::string>> sentences{
      {"en", "The train leaves at nine, and we should not be late."},
      {"de", "Der Zug fährt um neun, und wir sollten nicht zu spät kommen."},
      {"fr", "Le train part à neuf heures et nous ne devons pas être en retard."},
      {"es", "El tren sale a las nueve y no debemos llegar tarde."},
      {"it", "Il treno parte alle nove e non dobbiamo arrivare in ritardo."},
      {"pt", "O comboio parte às nove e não devemos chegar atrasados."},
      {"nl", "De trein vertrekt om negen uur en we mogen niet te laat zijn."},
      {"pl", "Pociąg odjeżdża o dziewiątej i nie możemy się spóźnić."},
      {"cs", "Vlak odjíždí v devět a nesmíme přijít pozdě."},
      {"sk", "Vlak odchádza o deviatej a nesmieme prísť neskoro."},
      {"sl", "Vlak odpelje ob devetih, zato tudi mi ne smemo zamuditi."},
      {"hr", "Vlak polazi u devet i ne smijemo zakasniti jer će otići."},
      {"ro", "Trenul pleacă la nouă și nu trebuie să întârziem."},
      {"hu", "A vonat kilenckor indul, és nem szabad elkésnünk."},
      {"fi", "Juna lähtee yhdeksältä, ja me emme saa olla myöhässä."},
      {"et", "Rong väljub kell üheksa ja me ei tohi hiljaks jääda."},
      {"sv", "Tåget går klockan nio och vi får inte komma för sent."},
      {"da", "Toget kører klokken ni, og vi må ikke komme for sent."},
      {"lt", "Traukinys išvyksta devintą, ir mes negalime vėluoti."},
      {"lv", "Vilciens atiet deviņos, un mēs nedrīkstam nokavēt."},
      {"mt", "Il-ferrovija titlaq fid-disgħa u ma nistgħux naslu tard."},
      {"el", "Το τρένο φεύγει στις εννέα."},
      {"ru", "Поезд уходит в девять, и мы не должны опоздать."},
      {"uk", "Потяг вирушає о дев'ятій, і ми не повинні запізнитися."},
      {"bg", "Влакът тръгва в девет и не трябва да закъсняваме."}};
  ASSERT_EQ(sentences.size(), european_languages().size());
  for (const auto& [code, text] : sentences) EXPECT_EQ(read_language(text, {}).front().code, code);
  EXPECT_EQ(read_language(sentences[17].second, {"sv", "fi"}).front().code, "sv");
  EXPECT_LT(read_language("Hmm.", {}).front().probability, 0.5);
}

TEST(Samples, LoseTheirDigitalSilenceAndKeepTheirTimes) {
  std::vector<float> samples(size_t{10} * hop_samples);
  for (const int hop : {2, 3, 7}) {
    for (int i = 0; i < hop_samples; ++i)
      samples[(hop * hop_samples) + i] = (hop == 7 ? 1e-3F : 1) * std::sin(static_cast<float>(i));
  }
  std::vector<float> again = samples, nothing(samples.size());
  EXPECT_EQ(prepare(samples, false), (std::vector{2, 3, 7}));
  EXPECT_EQ(samples.size(), size_t{3} * hop_samples);
  EXPECT_EQ(prepare(again, true), std::vector{7});
  EXPECT_TRUE(prepare(nothing, false).empty());
}

}  // namespace
}  // namespace harken::parakeet
