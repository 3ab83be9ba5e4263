#include "server/whisper_cpp/passages.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <functional>

#include "base/text.h"
#include "base/text_file.h"

namespace harken::whisper_cpp {
namespace {

int64_t milliseconds(double seconds) { return std::llround(seconds * 1000); }

std::string on_one_line(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return text;
}

// "Speaker 1" is on channel 0.
std::string channel_of(const std::string& speaker) {
  int number = 0;
  const std::string_view last = std::string_view(speaker).substr(speaker.rfind(' ') + 1);
  std::from_chars(last.data(), last.data() + last.size(), number);
  return number > 0 ? std::to_string(number - 1) : speaker;
}

// The pieces share out the word's time, which is better than that of its tokens.
void add_pieces(const Word& word, std::vector<Piece>& pieces) {
  const size_t first = pieces.size();
  for (const TimedToken& token : word.tokens) {
    const bool completes = !token.bytes.empty() && base::continues_character(token.bytes.front());
    if (pieces.size() == first || !completes) {
      const double start = pieces.size() == first ? word.start : token.start;
      pieces.push_back({.start = milliseconds(std::clamp(start, word.start, word.end)),
                        .probability = token.probability});
    }
    pieces.back().text += token.bytes;
    pieces.back().ids.push_back(token.id);
  }
  for (size_t i = first; i < pieces.size(); ++i) {
    pieces[i].text = on_one_line(base::whole_characters(pieces[i].text));
    pieces[i].end = i + 1 < pieces.size() ? pieces[i + 1].start : milliseconds(word.end);
  }
}

}  // namespace

std::vector<Passage> passages_of(const Segment& segment, const Settings& settings) {
  const std::string speaker = channel_of(segment.speaker);
  std::vector<Piece> pieces;
  for (const Word& word : segment.words) add_pieces(word, pieces);
  if (pieces.empty()) {
    return {{on_one_line(segment.text), milliseconds(segment.start), milliseconds(segment.end),
             speaker}};
  }

  std::vector<Passage> passages;
  int64_t length = 0;
  for (Piece& piece : pieces) {
    const int64_t added = std::ranges::count_if(piece.text, std::not_fn(base::continues_character));
    const bool full = settings.max_length > 0 && length + added > settings.max_length;
    if (passages.empty() || (full && (!settings.split_on_word || piece.text.starts_with(' ')))) {
      passages.push_back({.start = piece.start, .speaker = speaker});
      length = 0;
    }
    length += added;
    Passage& passage = passages.back();
    passage.text += piece.text;
    passage.end = piece.end;
    passage.pieces.push_back(std::move(piece));
  }
  return passages;
}

}  // namespace harken::whisper_cpp
