#include "output/markup.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <sstream>
#include <utility>

#include "base/text.h"
#include "base/text_file.h"
#include "output/scripts.h"
#include "output/text.h"

namespace harken::output {
namespace {

constexpr size_t longest_tag = 200;
constexpr size_t longest_entity = 10;
constexpr std::string_view word_joiner = "\xE2\x81\xA0";
constexpr auto direction_marks =
    std::to_array<std::string_view>({"\xE2\x80\x8E", "\xE2\x80\xAB", "\xE2\x80\xAC"});

// A tag is named for the formats that have it.
enum class Kind { text, line_break, voice, both, srt, vtt, neither };

struct Token {
  Kind kind = Kind::text;
  std::string text;  // A tag's is its spelling, and a voice's is the name.
};

Kind kind_of_tag(std::string_view inside) {
  const bool closes = inside.starts_with('/');
  inside.remove_prefix(closes);
  const size_t end = std::min(inside.find_first_of(" \t./"), inside.size());
  const std::string name = base::lower_case(inside.substr(0, end));
  const std::string_view rest = base::without_margins(inside.substr(end));
  if (name == "v") return closes ? Kind::neither : rest.empty() ? Kind::text : Kind::voice;
  if (name == "font") return Kind::srt;
  if (name == "lang") return Kind::vtt;
  if (name == "br" && rest.size() <= 1) return Kind::line_break;
  if (name.find(':') != name.npos && inside.find_first_not_of("0123456789:.") == inside.npos) {
    return Kind::neither;  // The time of a word.
  }
  // "a <b and c> d" is no tag.
  if (!rest.empty() && !rest.starts_with('.')) return Kind::text;
  if (name == "i" || name == "b" || name == "u") return Kind::both;
  if (name == "c" || name == "ruby" || name == "rt") return Kind::vtt;
  return name == "s" ? Kind::srt : Kind::text;
}

// The tag or override that `text` starts with, or nothing.
std::string_view tag_at(std::string_view text) {
  const bool brace = text.starts_with("{\\");
  if (!brace && !text.starts_with('<')) return {};
  const size_t end = text.substr(0, longest_tag).find_first_of(brace ? "{}<>\r\n" : "<>\r\n", 1);
  // Two hyphens before its end would spell the arrow between times.
  if (end == text.npos || text[end] != (brace ? '}' : '>') || text[end - 1] == '-') return {};
  return text.substr(0, end + 1);
}

// The character that an entity stands for, or 0. `name` is without its "&" and ";".
int32_t entity_code(std::string_view name) {
  static constexpr auto named =
      std::to_array<std::pair<std::string_view, int32_t>>({{"amp", '&'},
                                                           {"lt", '<'},
                                                           {"gt", '>'},
                                                           {"quot", '"'},
                                                           {"apos", '\''},
                                                           {"nbsp", 0xa0},
                                                           {"lrm", 0x200e},
                                                           {"rlm", 0x200f},
                                                           {"ndash", 0x2013},
                                                           {"mdash", 0x2014},
                                                           {"lsquo", 0x2018},
                                                           {"rsquo", 0x2019},
                                                           {"ldquo", 0x201c},
                                                           {"rdquo", 0x201d},
                                                           {"hellip", 0x2026}});
  for (const auto& [spelling, code] : named) {
    if (name == spelling) return code;
  }
  if (!name.starts_with('#')) return 0;
  const bool hexadecimal = name.starts_with("#x") || name.starts_with("#X");
  const char* const last = std::to_address(name.end());
  int32_t code = 0;
  const char* const end = std::from_chars(std::to_address(name.begin()) + 1 + hexadecimal, last,
                                          code, hexadecimal ? 16 : 10)
                              .ptr;
  return end == last && code >= ' ' && utf8proc_codepoint_valid(code) ? code : 0;
}

// Without entities, and without the word joiners that our SRT has in place of them.
std::string decoded(std::string_view raw) {
  std::string text;
  while (!raw.empty()) {
    const size_t end = raw[0] == '&' ? raw.substr(0, longest_entity).find(';') : raw.npos;
    if (const int32_t code = end == raw.npos ? 0 : entity_code(raw.substr(1, end - 1))) {
      std::array<utf8proc_uint8_t, 4> bytes{};
      text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data()));
      raw.remove_prefix(end + 1);
      continue;
    }
    const bool defused = std::string_view("<{\\&-").find(raw[0]) != raw.npos &&
                         raw.substr(1).starts_with(word_joiner);
    text += raw[0];
    raw.remove_prefix(defused ? 1 + word_joiner.size() : 1);
  }
  return text;
}

// Calls `take` with each token, and with the part of the markup that it came from.
template <typename Take>
void for_each_token(std::string_view markup, Take take) {
  size_t text_from = 0;
  const auto take_text = [&](size_t end) {
    const std::string_view raw = markup.substr(text_from, end - text_from);
    if (!raw.empty()) take(Token{Kind::text, decoded(raw)}, raw);
  };
  for (size_t at = 0; (at = markup.find_first_of("<{\r\n", at)) != markup.npos;) {
    const bool ends_line = markup[at] == '\r' || markup[at] == '\n';
    const std::string_view raw = ends_line ? markup.substr(at, 1) : tag_at(markup.substr(at));
    Token token{ends_line     ? Kind::line_break
                : raw.empty() ? Kind::text
                              : Kind::srt,
                std::string(raw)};
    if (raw.starts_with('<')) token.kind = kind_of_tag(raw.substr(1, raw.size() - 2));
    if (token.kind == Kind::text) {
      ++at;
      continue;
    }
    if (token.kind == Kind::voice) {
      const size_t name = std::min(raw.find_first_of(" \t"), raw.size() - 1);
      token.text = one_line(decoded(raw.substr(name, raw.size() - 1 - name)));
    }
    take_text(at);
    take(std::move(token), raw);
    text_from = at += raw.size();
  }
  take_text(markup.size());
}

std::string without_direction_marks(std::string_view text) {
  std::string bare;
  while (!text.empty()) {
    const auto starts = [&](std::string_view mark) { return text.starts_with(mark); };
    const bool mark = std::ranges::any_of(direction_marks, starts);
    if (!mark) bare += text[0];
    text.remove_prefix(mark ? direction_marks[0].size() : 1);
  }
  return bare;
}

bool is_unspaced_at(std::string_view text, size_t at) {
  const int32_t code = base::first_code_point(text.substr(base::character_start(text, at))).code;
  return code > 0 && is_unspaced_script(static_cast<char32_t>(code));
}

}  // namespace

std::vector<std::string> plain_lines(std::string_view markup) {
  std::vector<std::string> lines;
  std::string line;
  bool reading = false;  // Ruby text spells out the characters before it.
  const auto end_line = [&] {
    std::string shown = one_line(without_direction_marks(std::exchange(line, {})));
    if (!base::without_margins(shown).empty()) lines.push_back(std::move(shown));
  };
  for_each_token(markup, [&](const Token& token, std::string_view) {
    if (token.kind == Kind::vtt) reading = token.text.starts_with("<rt");
    if (token.kind == Kind::text && !reading) line += token.text;
    if (token.kind == Kind::line_break) end_line();
  });
  end_line();
  return lines;
}

std::string plain_text(std::string_view markup) {
  std::string text;
  for (const std::string& line : plain_lines(markup)) {
    const bool joined =
        text.empty() || (is_unspaced_at(text, text.size() - 1) && is_unspaced_at(line, 0));
    text.append(!joined, ' ').append(line);
  }
  return text;
}

std::vector<Voiced> split_voices(std::string_view markup) {
  std::vector<Voiced> parts(1);
  for_each_token(markup, [&](const Token& token, std::string_view raw) {
    if (token.kind == Kind::voice && token.text != parts.back().speaker) {
      // Tags before the first voice go with it.
      if (!plain_lines(parts.back().markup).empty() || !parts.back().speaker.empty())
        parts.emplace_back();
      parts.back().speaker = token.text;
    }
    if (token.kind != Kind::voice && token.kind != Kind::neither) parts.back().markup += raw;
  });
  for (Voiced& part : parts) part.markup = std::string(base::without_margins(part.markup));
  return parts;
}

bool shows_speaker(std::string_view markup, const std::string& speaker) {
  return !speaker.empty() && plain_text(markup).starts_with(one_line(speaker) + ':');
}

bool has_current_markup(const Segment& segment) {
  if (segment.markup.empty()) return false;
  const std::string shown = plain_text(segment.markup);
  const std::string text = one_line(segment.text);
  return shown == text ||
         (!segment.speaker.empty() && shown == one_line(segment.speaker) + ": " + text);
}

std::string respelled(std::string_view markup, bool vtt,
                      const std::function<std::string(std::string_view)>& escape) {
  std::string file;
  std::string line;
  std::string text;  // Text on both sides of a tag that is left out is escaped as one.
  bool reading = false;
  const auto end_line = [&] {
    line += escape(std::exchange(text, {}));
    const std::string whole = one_line(std::exchange(line, {}));
    if (!whole.empty()) file.append(!file.empty(), '\n').append(whole);
  };
  for_each_token(markup, [&](const Token& token, std::string_view) {
    if (token.kind == Kind::vtt) reading = token.text.starts_with("<rt");
    if (token.kind == Kind::text && (vtt || !reading)) text += token.text;
    if (token.kind == Kind::line_break) end_line();
    if (token.kind != Kind::both && token.kind != (vtt ? Kind::vtt : Kind::srt)) return;
    line += escape(std::exchange(text, {}));
    const bool has_classes = token.text.find('.') != token.text.npos;
    if (token.kind != Kind::both || (vtt && has_classes)) {
      line += token.text;
    } else {
      line += base::lower_case(token.text.substr(0, token.text.find_first_of(" \t.>"))) + '>';
    }
  });
  end_line();
  return file;
}

std::string vtt_settings(const Cue& cue) {
  if (cue.markup.empty()) return {};
  static constexpr auto names =
      std::to_array<std::string_view>({"vertical:", "line:", "position:", "size:", "align:"});
  std::string settings;
  std::istringstream words(cue.placement);
  for (std::string word; words >> word;) {
    const bool known =
        std::ranges::any_of(names, [&](auto name) { return word.starts_with(name); });
    if (known && word.find('>') == word.npos) settings += ' ' + word;
  }
  // The top row of SRT's positions.
  for (const char* top : {"{\\an7", "{\\an8", "{\\an9"}) {
    if (settings.empty() && cue.markup.find(top) != cue.markup.npos) settings = " line:0";
  }
  return settings;
}

}  // namespace harken::output
