#include "output/timing.h"

#include <algorithm>

#include "harken/output.h"

namespace harken {
namespace output {
namespace {

constexpr double rounding = 0.002;             // Times that differ by less are the same time.
constexpr double most_stretch = 2;             // Beyond this, a person wants the text to linger.
constexpr size_t max_table = size_t{1} << 20;  // Well above a window's text.

struct Extent {
  double start;
  double end;
};

Extent extent_of(const std::vector<Word>& words) {
  return {std::ranges::min_element(words, {}, &Word::start)->start,
          std::ranges::max_element(words, {}, &Word::end)->end};
}

template <typename Reader>
size_t count_rest(Reader reader) {
  size_t count = 0;
  while (reader.next()) ++count;
  return count;
}

double step_between(double start, double end, size_t count) {
  return std::max(0.0, end - start) / static_cast<double>(std::max<size_t>(count, 1));
}

bool same(const Character& a, const Character& b) { return a.base == b.base && a.bytes == b.bytes; }

// Where a segment's text and its words part.
struct Parting {
  CharacterReader text;
  WordReader words;
  size_t agreeing = 0;
  double time = 0;
};

Parting find_parting(const Segment& segment) {
  Parting parting{CharacterReader(segment.text), WordReader(segment), 0, segment.start};
  for (Parting ahead = parting;; parting = ahead) {
    const auto shown = ahead.text.next();
    const auto spoken = ahead.words.next();
    if (!shown || !spoken || !same(*shown, spoken->character)) return parting;
    ++ahead.agreeing;
    ahead.time = spoken->end;
  }
}

// Times the characters of a longest common subsequence, and says which they are.
std::vector<bool> match(std::span<const Timed> spoken, std::span<Timed> shown) {
  const size_t stride = shown.size() + 1;
  std::vector<uint16_t> common((spoken.size() + 1) * stride);
  const auto at = [&](size_t i, size_t j) -> uint16_t& { return common[i * stride + j]; };
  const auto agree = [&](size_t i, size_t j) {
    return same(spoken[i].character, shown[j].character);
  };
  for (size_t i = spoken.size(); i-- > 0;) {
    for (size_t j = shown.size(); j-- > 0;) {
      at(i, j) = agree(i, j) ? at(i + 1, j + 1) + 1 : std::max(at(i + 1, j), at(i, j + 1));
    }
  }
  std::vector<bool> matched(shown.size());
  for (size_t i = 0, j = 0; i < spoken.size() && j < shown.size();) {
    if (agree(i, j)) {
      matched[j] = true;
      shown[j].start = spoken[i].start;
      shown[j++].end = spoken[i++].end;
    } else {
      ++(at(i + 1, j) >= at(i, j + 1) ? i : j);
    }
  }
  return matched;
}

std::vector<Timed> time_correction(Parting parting, double end) {
  std::vector<Timed> spoken;
  std::vector<Timed> shown;
  while (const auto timed = parting.words.next()) spoken.push_back(*timed);
  while (const auto character = parting.text.next()) shown.push_back({*character});
  const std::vector<bool> matched = match(spoken, shown);
  for (size_t first = 0, last = 0; first < shown.size(); first = ++last) {
    while (last < shown.size() && !matched[last]) ++last;
    double time = first == 0 ? parting.time : shown[first - 1].end;
    const double step =
        step_between(time, last < shown.size() ? shown[last].start : end, last - first);
    for (Timed& timed : std::span(shown).subspan(first, last - first)) {
      timed.start = time;
      timed.end = time += step;
    }
  }
  return shown;
}

}  // namespace

bool was_moved(const Segment& segment) {
  if (segment.words.empty()) return false;
  const Extent words = extent_of(segment.words);
  return std::abs(words.start - segment.start) > rounding ||
         std::abs(words.end - segment.end) > rounding;
}

WordReader::WordReader(const Segment& segment) : words_(segment.words) {
  if (words_.empty()) return;
  const Extent words = extent_of(segment.words);
  if (words.start > segment.start - rounding && words.end < segment.end + rounding) return;
  if (words.end > words.start) {
    scale_ = std::min((segment.end - segment.start) / (words.end - words.start), most_stretch);
  }
  offset_ = segment.start - scale_ * words.start;
}

std::optional<Timed> WordReader::next() {
  std::optional<Character> character = word_.next();
  for (; !character && !words_.empty(); words_ = words_.subspan(1)) {
    const Word& word = words_.front();
    word_ = CharacterReader(word.word);
    time_ = offset_ + scale_ * word.start;
    step_ = step_between(time_, offset_ + scale_ * word.end, count_rest(word_));
    character = word_.next();
  }
  if (!character) return {};
  return Timed{*character, time_, time_ += step_};
}

TimedReader::TimedReader(const Segment& segment) : text_(segment.text), words_(segment) {
  const Parting parting = find_parting(segment);
  const size_t shown = count_rest(parting.text);
  const size_t spoken = count_rest(parting.words);
  agreeing_ = parting.agreeing;
  time_ = parting.time;
  step_ = step_between(time_, segment.end, shown);
  if (shown > 0 && spoken > 0 && spoken + 1 <= max_table / (shown + 1)) {
    matched_ = time_correction(parting, segment.end);
    std::ranges::reverse(matched_);
  }
}

std::optional<Timed> TimedReader::next() {
  const std::optional<Character> character = text_.next();
  if (!character) return {};
  if (agreeing_ > 0) {
    --agreeing_;
    const Timed spoken = words_.next().value_or(Timed{});
    return Timed{*character, spoken.start, spoken.end};
  }
  if (matched_.empty()) return Timed{*character, time_, time_ += step_};
  const Timed timed = matched_.back();
  matched_.pop_back();
  return timed;
}

}  // namespace output

bool words_match_text(const Segment& segment) {
  if (segment.words.empty()) return true;
  output::Parting parting = output::find_parting(segment);
  return !parting.text.next() && !parting.words.next();
}

}  // namespace harken
