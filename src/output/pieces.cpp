#include "output/pieces.h"

#include <algorithm>
#include <array>
#include <span>

#include "harken/output.h"
#include "output/text.h"

namespace harken {
namespace output {
namespace {

constexpr int no_word = -1;

struct Timed : Character {
  double start = 0;
  double end = 0;
  int word = no_word;
};

std::vector<Timed> untimed(std::string_view text) {
  std::vector<Timed> found;
  for (const Character& character : characters(text)) found.push_back({character});
  return found;
}

void spread(std::span<Timed> run, double start, double end) {
  const double step = std::max(0.0, end - start) / static_cast<double>(run.size() + run.empty());
  for (Timed& character : run) {
    character.start = start;
    character.end = start += step;
  }
}

std::vector<Timed> spoken_characters(const Segment& segment) {
  std::vector<Timed> spoken;
  for (int index = 0; const Word& word : segment.words) {
    const size_t first = spoken.size();
    for (const Character& character : characters(word.word)) {
      spoken.push_back({character, 0, 0, index});
    }
    spread(std::span(spoken).subspan(first), word.start, word.end);
    ++index;
  }
  return spoken;
}

bool same(const Timed& a, const Timed& b) { return a.bytes == b.bytes; }

void copy_time(const Timed& from, Timed& to) {
  to.start = from.start;
  to.end = from.end;
  to.word = from.word;
}

// Times the characters of a longest common subsequence. Only a corrected text needs the table.
void match(std::span<const Timed> spoken, std::span<Timed> shown) {
  while (!spoken.empty() && !shown.empty() && same(spoken.front(), shown.front())) {
    copy_time(spoken.front(), shown.front());
    spoken = spoken.subspan(1);
    shown = shown.subspan(1);
  }
  constexpr size_t max_table = size_t{1} << 20;  // Well above a window's text.
  const size_t stride = shown.size() + 1;
  if ((spoken.size() + 1) * stride > max_table) return;

  std::vector<uint16_t> common((spoken.size() + 1) * stride);
  const auto at = [&](size_t i, size_t j) -> uint16_t& { return common[i * stride + j]; };
  for (size_t i = spoken.size(); i-- > 0;) {
    for (size_t j = shown.size(); j-- > 0;) {
      at(i, j) =
          same(spoken[i], shown[j]) ? at(i + 1, j + 1) + 1 : std::max(at(i + 1, j), at(i, j + 1));
    }
  }
  for (size_t i = 0, j = 0; i < spoken.size() && j < shown.size();) {
    if (same(spoken[i], shown[j])) {
      copy_time(spoken[i++], shown[j++]);
    } else {
      ++(at(i + 1, j) >= at(i, j + 1) ? i : j);
    }
  }
}

std::vector<Timed> timed_characters(const Segment& segment) {
  std::vector<Timed> shown = untimed(segment.text);
  match(spoken_characters(segment), shown);
  const auto matched = [](const Timed& character) { return character.word != no_word; };
  for (auto first = shown.begin(); first != shown.end();) {
    first = std::find_if_not(first, shown.end(), matched);
    const auto last = std::find_if(first, shown.end(), matched);
    spread({first, last}, first == shown.begin() ? segment.start : first[-1].end,
           last == shown.end() ? segment.end : last->start);
    first = last;
  }
  return shown;
}

bool may_break(const Timed& before, const Timed& after) {
  // French sets these apart from their word with a space.
  static constexpr std::u32string_view trailing = U"?!:;»%";
  if (after.space_before) return before.base != U'«' && trailing.find(after.base) == trailing.npos;
  return (is_unspaced_script(before.base) || is_unspaced_script(after.base)) &&
         may_end_line(before.base) && may_start_line(after.base);
}

template <size_t N>
bool is_one_of(std::string_view text, const std::array<std::string_view, N>& list) {
  return std::ranges::find(list, text) != list.end();
}

Joint joint_after(std::string_view text, std::span<const Timed> run, const Timed* next) {
  static constexpr std::u32string_view quotes = U"\"')]»”’」』）";
  static constexpr std::u32string_view stops = U".?!…。？！؟।";
  static constexpr std::u32string_view commas = U",;:—–，、；：،؛";
  static constexpr auto titles = std::to_array<std::string_view>(
      {"Mr.", "Mrs.", "Ms.", "Dr.", "Prof.", "St.", "Sr.", "Sra.", "Mme.", "M.", "vs."});
  // English words that belong with what follows them.
  static constexpr auto articles = std::to_array<std::string_view>(
      {"a",  "an",  "the", "The", "of",  "to",   "in",   "on",  "at",   "by",    "for", "and",
       "or", "but", "my",  "our", "his", "with", "from", "its", "your", "their", "I"});

  if (is_one_of(text, titles) || (next && is_one_of(text, articles))) return Joint::after_article;
  size_t last = run.size() - 1;
  while (last > 0 && quotes.find(run[last].base) != quotes.npos) --last;
  if (stops.find(run[last].base) != stops.npos) return Joint::sentence;
  if (commas.find(run[last].base) != commas.npos) return Joint::clause;
  if (!next) return Joint::segment;
  if (next->space_before) return is_unspaced_script(next->base) ? Joint::clause : Joint::word;
  const bool one_word = next->word == run.back().word && next->word != no_word;
  return one_word || !may_break(run.back(), *next) ? Joint::within_word : Joint::word;
}

}  // namespace

std::vector<Piece> cut_into_pieces(const Segment& segment, int max_columns) {
  const std::vector<Timed> shown = timed_characters(segment);
  std::vector<Piece> pieces;
  for (size_t first = 0, last = 0; first < shown.size(); first = last) {
    Piece piece;
    piece.space_before =
        shown[first].space_before || (first == 0 && !is_unspaced_script(shown[0].base));
    for (; last < shown.size(); ++last) {
      const Timed& next = shown[last];
      const bool space = last > first && next.space_before;
      const int columns = piece.columns + space + next.columns;
      if (last > first && (columns > max_columns || may_break(shown[last - 1], next))) break;
      if (space) piece.text += ' ';
      piece.text += next.bytes;
      piece.columns = columns;
    }
    piece.start_ms = milliseconds(shown[first].start);
    piece.end_ms = milliseconds(shown[last - 1].end);
    piece.joint = joint_after(piece.text, std::span(shown).subspan(first, last - first),
                              last < shown.size() ? &shown[last] : nullptr);
    pieces.push_back(std::move(piece));
  }
  return pieces;
}

}  // namespace output

bool words_match_text(const Segment& segment) {
  return segment.words.empty() || std::ranges::equal(output::spoken_characters(segment),
                                                     output::untimed(segment.text), output::same);
}

}  // namespace harken
