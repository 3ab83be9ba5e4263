#include "output/pieces.h"

#include <algorithm>
#include <array>
#include <span>

namespace harken::output {
namespace {

constexpr size_t batch_characters = 4096;
// A dictionary needs the text after a word to find its end, so a batch's last ones are read again.
constexpr size_t context_characters = 256;

template <size_t N>
bool is_one_of(std::string_view text, const std::array<std::string_view, N>& list) {
  return std::ranges::find(list, text) != list.end();
}

Joint joint_after(std::string_view text, std::span<const Character> run, const Character* next,
                  Seam seam) {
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
  if (seam != Seam::word) return Joint::within_word;
  return is_hiragana(next->base) ? Joint::after_article : Joint::word;
}

}  // namespace

// The end of the word, or the last of the best seams in as much of it as fits on a line.
size_t PieceCutter::end_of_piece(size_t first, std::span<const Seam> seams) const {
  size_t best = first + 1;
  int columns = characters_[first].columns;
  for (size_t end = first + 1; end < characters_.size(); ++end) {
    if (seams[end] >= seams[best]) best = end;
    columns += characters_[end].space_before + characters_[end].columns;
    if (seams[end] == Seam::word || columns > max_columns_) return best;
  }
  return characters_.size();
}

std::vector<Piece> PieceCutter::next_batch() {
  while (!finished_ && characters_.size() < batch_characters) {
    const std::optional<Timed> timed = reader_.next();
    finished_ = !timed;
    if (!timed) break;
    characters_.push_back(timed->character);
    times_.emplace_back(timed->start, timed->end);
  }
  const std::vector<Seam> seams = finder_.find(characters_);
  const size_t size = characters_.size();

  std::vector<Piece> pieces;
  size_t first = 0;
  while (first < (finished_ ? size : size - context_characters)) {
    size_t end = end_of_piece(first, seams);
    if (!finished_ && end == size) --end;  // What follows a piece must be known.
    const auto run = std::span(characters_).subspan(first, end - first);
    Piece& piece = pieces.emplace_back();
    piece.space_before = run[0].space_before || (!started_ && !is_unspaced_script(run[0].base));
    for (const Character& character : run) {
      const bool space = character.space_before && !piece.text.empty();
      piece.text.append(space, ' ').append(character.bytes);
      piece.columns += space + character.columns;
    }
    piece.start_ms = milliseconds(times_[first].first);
    piece.end_ms = milliseconds(times_[end - 1].second);
    piece.joint = end < size ? joint_after(piece.text, run, &characters_[end], seams[end])
                             : joint_after(piece.text, run, nullptr, Seam::word);
    started_ = true;
    first = end;
  }
  const auto used = static_cast<ptrdiff_t>(first);
  characters_.erase(characters_.begin(), characters_.begin() + used);
  times_.erase(times_.begin(), times_.begin() + used);
  return pieces;
}

}  // namespace harken::output
