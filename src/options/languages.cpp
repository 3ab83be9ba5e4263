#include "harken/languages.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "harken/error.h"

namespace harken {
namespace {

constexpr Language all_languages[] = {
    {"en", "english"},        {"zh", "chinese"},     {"de", "german"},        {"es", "spanish"},
    {"ru", "russian"},        {"ko", "korean"},      {"fr", "french"},        {"ja", "japanese"},
    {"pt", "portuguese"},     {"tr", "turkish"},     {"pl", "polish"},        {"ca", "catalan"},
    {"nl", "dutch"},          {"ar", "arabic"},      {"sv", "swedish"},       {"it", "italian"},
    {"id", "indonesian"},     {"hi", "hindi"},       {"fi", "finnish"},       {"vi", "vietnamese"},
    {"he", "hebrew"},         {"uk", "ukrainian"},   {"el", "greek"},         {"ms", "malay"},
    {"cs", "czech"},          {"ro", "romanian"},    {"da", "danish"},        {"hu", "hungarian"},
    {"ta", "tamil"},          {"no", "norwegian"},   {"th", "thai"},          {"ur", "urdu"},
    {"hr", "croatian"},       {"bg", "bulgarian"},   {"lt", "lithuanian"},    {"la", "latin"},
    {"mi", "maori"},          {"ml", "malayalam"},   {"cy", "welsh"},         {"sk", "slovak"},
    {"te", "telugu"},         {"fa", "persian"},     {"lv", "latvian"},       {"bn", "bengali"},
    {"sr", "serbian"},        {"az", "azerbaijani"}, {"sl", "slovenian"},     {"kn", "kannada"},
    {"et", "estonian"},       {"mk", "macedonian"},  {"br", "breton"},        {"eu", "basque"},
    {"is", "icelandic"},      {"hy", "armenian"},    {"ne", "nepali"},        {"mn", "mongolian"},
    {"bs", "bosnian"},        {"kk", "kazakh"},      {"sq", "albanian"},      {"sw", "swahili"},
    {"gl", "galician"},       {"mr", "marathi"},     {"pa", "punjabi"},       {"si", "sinhala"},
    {"km", "khmer"},          {"sn", "shona"},       {"yo", "yoruba"},        {"so", "somali"},
    {"af", "afrikaans"},      {"oc", "occitan"},     {"ka", "georgian"},      {"be", "belarusian"},
    {"tg", "tajik"},          {"sd", "sindhi"},      {"gu", "gujarati"},      {"am", "amharic"},
    {"yi", "yiddish"},        {"lo", "lao"},         {"uz", "uzbek"},         {"fo", "faroese"},
    {"ht", "haitian creole"}, {"ps", "pashto"},      {"tk", "turkmen"},       {"nn", "nynorsk"},
    {"mt", "maltese"},        {"sa", "sanskrit"},    {"lb", "luxembourgish"}, {"my", "myanmar"},
    {"bo", "tibetan"},        {"tl", "tagalog"},     {"mg", "malagasy"},      {"as", "assamese"},
    {"tt", "tatar"},          {"haw", "hawaiian"},   {"ln", "lingala"},       {"ha", "hausa"},
    {"ba", "bashkir"},        {"jw", "javanese"},    {"su", "sundanese"},     {"yue", "cantonese"}};

// Other names, and codes that differ from Whisper's.
constexpr Language aliases[] = {
    {"ca", "valencian"}, {"es", "castilian"}, {"fa", "farsi"},    {"he", "iw"},
    {"ht", "haitian"},   {"id", "in"},        {"jw", "jv"},       {"lb", "letzeburgesch"},
    {"my", "burmese"},   {"nl", "flemish"},   {"no", "nb"},       {"pa", "panjabi"},
    {"ps", "pushto"},    {"ro", "moldavian"}, {"ro", "moldovan"}, {"si", "sinhalese"},
    {"sl", "slovene"},   {"tl", "fil"},       {"tl", "filipino"}, {"zh", "cmn"},
    {"zh", "mandarin"}};

std::string_view find_code(std::string_view text) {
  for (const std::span<const Language> table : {languages(), std::span<const Language>(aliases)}) {
    for (const Language& language : table) {
      if (text == language.code || text == language.name) return language.code;
    }
  }
  return {};
}

}  // namespace

std::span<const Language> languages() { return all_languages; }

std::string_view language_name(std::string_view code) {
  const auto found = std::ranges::find(languages(), code, &Language::code);
  return found != languages().end() ? found->name : "";
}

std::string language_code(std::string_view typed) {
  const std::string text = base::folded(typed);
  // What follows a dash, an underscore or a dot is a region, a script or an encoding.
  const std::string_view code = find_code(text.substr(0, text.find_first_of("-_.")));
  if (code.empty()) {
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format("unknown language '{}'; give a code or an English name, such as de or German",
                    base::without_margins(typed)));
  }
  return std::string(code);
}

std::string language_and_script(std::string_view typed) {
  std::string code = language_code(typed);
  std::string text = base::folded(typed) + "-";
  std::ranges::replace_if(text, [](char c) { return c == '_' || c == '.'; }, '-');
  // A script outranks a region.
  constexpr Language subtags[] = {{"zh-Hant", "-hant-"}, {"zh-Hans", "-hans-"}, {"zh-Hant", "-tw-"},
                                  {"zh-Hant", "-hk-"},   {"zh-Hant", "-mo-"},   {"zh-Hans", "-cn-"},
                                  {"zh-Hans", "-sg-"}};
  for (const auto [tag, subtag] : subtags) {
    if (code == "zh" && text.find(subtag) != std::string::npos) return std::string(tag);
  }
  return code;
}

}  // namespace harken
