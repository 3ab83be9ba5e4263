// From pairs of letters to the fates and times of a script's words, in three passes. Sentences that
// agree too little lose their pairs. Words that are left over on both sides of one gap are taken
// for each other, as "1984" for "nineteen eighty-four". Then the words get their times.
#include <algorithm>
#include <span>

#include "pipeline/script.h"

namespace harken::pipeline {
namespace {

using Fate = Script::Fate;

// Checked with bench/align.py on Whisper tiny and base. Lengths are in letters.
constexpr double least_agreement = 0.5;
constexpr int ample_agreement = 60;  // A line may be a whole chapter without punctuation.
constexpr int ample_run = 20;        // In a row, which unrelated sentences seldom share.
constexpr int telling_run = 8;       // Enough beside a number.
constexpr int passage_letters = 24;  // So much of a sentence is no slip of the recogniser's.
constexpr int most_misheard = 60;
constexpr int short_sentence = 16;  // It may be misheard altogether: "Yeah." for "Yes."
constexpr int short_number = 40;
constexpr int unit_letters = 15;  // Said with a number, and written as a sign: "thousand dollars".
constexpr double usual_letter_seconds = 0.065;
constexpr double least_letter_seconds = 0.04;
constexpr double phrase_pause = 0.5;

struct Range {
  int first = 0;
  int end = 0;

  [[nodiscard]] bool empty() const { return first >= end; }
};

class Placer {
 public:
  Placer(Script& script, Speech& speech, double duration)
      : script_(script), speech_(speech), words_(script.words), duration_(duration) {}

  void run() {
    const std::vector<int> partners = pair_letters(script_.letters, speech_.letters);
    for (int first = 0, end = 0; first < count(); first = end) {
      end = sentence_end(first);
      take_pairs({first, end}, partners);
    }
    for_each_gap([this](Range gap) { settle(gap); });
    widen_numbers();
    time_paired();
    for_each_gap([this](Range gap) { time_gap(gap); });
  }

 private:
  [[nodiscard]] int count() const { return static_cast<int>(words_.size()); }
  [[nodiscard]] int written(Range range) const {
    return script_.letters.in_words(range.first, range.end);
  }
  [[nodiscard]] int heard(Range range) const {
    return range.empty() ? 0 : speech_.letters.in_words(range.first, range.end);
  }
  [[nodiscard]] std::span<Script::Word> words(Range range) const {
    return words_.subspan(range.first, range.end - range.first);
  }
  [[nodiscard]] int sentence_end(int first) const {
    return script_.run_end(
        first, [&](const auto& word) { return word.sentence == words_[first].sentence; });
  }
  [[nodiscard]] bool continues_sentence(int index) const {
    return index > 0 && index < count() && words_[index - 1].sentence == words_[index].sentence;
  }

  // Each run of words that are not paired.
  template <typename Take>
  void for_each_gap(Take take) {
    for (int first = 0, end = 0; first < count(); first = end + 1) {
      end = script_.run_end(first, [](const auto& word) { return word.fate != Fate::paired; });
      if (end > first) take(Range{first, end});
    }
  }

  void take_pairs(Range sentence, std::span<const int> partners) {
    const std::vector<int>& starts = script_.letters.word_starts;
    double agreeing = 0;
    int figures = 0;  // Letters of heard digits that stand for our words.
    int run = 0;
    int longest_run = 0;
    for (int index = sentence.first; index < sentence.end; ++index) {
      Script::Word& word = words_[index];
      double same = 0;
      for (int letter = starts[index]; letter < starts[index + 1]; ++letter) {
        if (partners[letter] == unpaired) continue;
        word.last = partners[letter];
        if (word.first == unpaired) word.first = word.last;
        const char32_t ours = script_.letters.codes[letter];
        const char32_t theirs = speech_.letters.codes[word.last];
        const bool goes_on = letter > 0 && partners[letter - 1] + 1 == word.last;
        run = ours != theirs ? 0 : goes_on ? run + 1 : 1;
        longest_run = std::max(longest_run, run);
        figures += is_digit(theirs) && !is_digit(ours);
        same += ours == theirs ? 1 : is_digit(ours) != is_digit(theirs) ? least_agreement : 0;
      }
      agreeing += same;
      word.agreement = same / std::max(written({index, index + 1}), 1);
    }
    // "One thousand three hundred and seventy-seven" has far more letters than "1,377" can pair.
    const int counted = written(sentence) - (longest_run >= telling_run ? 2 * figures : 0);
    const bool spoken = longest_run >= ample_run ||
                        agreeing >= std::min<double>(least_agreement * counted, ample_agreement);
    for (Script::Word& word : words(sentence)) {
      if (spoken && word.first != unpaired) {
        word.fate = Fate::paired;
      } else {
        word.agreement = 0;
        if (!spoken && word.fate != Fate::aside) word.fate = Fate::unspoken;
      }
    }
  }

  // A gap holds the tail of the sentence before it, whole sentences, and the head of the next.
  void settle(Range gap) {
    Range spare{gap.first > 0 ? speech_.letters.word_at(words_[gap.first - 1].last) + 1 : 0,
                gap.end < count() ? speech_.letters.word_at(words_[gap.end].first)
                                  : static_cast<int>(speech_.words.size())};
    Range whole = gap;
    while (!whole.empty() && continues_sentence(whole.first)) ++whole.first;
    if (whole.empty() && continues_sentence(gap.end)) return settle_inside(gap, spare);
    while (!whole.empty() && continues_sentence(whole.end)) --whole.end;

    const Range tail{gap.first, whole.first};
    Range taken{spare.first, spare.first};
    while (taken.end < spare.end && heard(taken) + 1 < written(tail) && follows_closely(taken.end))
      ++taken.end;
    if (settle_part(tail, taken)) spare.first = taken.end;

    const Range head{whole.end, gap.end};
    taken = {spare.end, spare.end};
    while (taken.first > spare.first && heard(taken) + 1 < written(head) &&
           follows_closely(taken.first))
      --taken.first;
    if (settle_part(head, taken)) spare.end = taken.first;

    while (!whole.empty() && words_[whole.first].fate == Fate::aside) ++whole.first;
    while (!whole.empty() && words_[whole.end - 1].fate == Fate::aside) --whole.end;
    if (whole.empty() || sentence_end(whole.first) != whole.end || !are_alike(whole, spare)) return;
    const std::u32string_view ours = codes_of(script_.letters, whole);
    const std::u32string_view theirs = codes_of(speech_.letters, spare);
    const bool number = may_spell_out(ours, theirs) || may_spell_out(theirs, ours);
    if (std::max(written(whole), heard(spare)) <= (number ? short_number : short_sentence))
      share(whole, spare);
  }

  void settle_inside(Range gap, Range spare) {
    if (are_alike(gap, spare) && written(gap) <= most_misheard) return share(gap, spare);
    const double room = start_of(words_[gap.end].first) - end_of(words_[gap.first - 1].last);
    // A recogniser may skip a phrase, but then the time for it is there.
    const bool skipped =
        heard(spare) < passage_letters && room >= least_letter_seconds * written(gap);
    if (!skipped) settle_part(gap, {});
  }

  // Returns whether the words took `spare`.
  bool settle_part(Range part, Range spare) {
    if (part.empty() || words_[part.first].fate == Fate::aside) return false;
    if (written(part) >= passage_letters) {
      for (Script::Word& word : words(part)) word.fate = Fate::unspoken;
      return false;
    }
    if (heard(spare) > 0) share(part, spare);
    return heard(spare) > 0;
  }

  [[nodiscard]] bool follows_closely(int heard_word) const {
    return heard_word > 0 && heard_word < std::ssize(speech_.words) &&
           speech_.words[heard_word].start - speech_.words[heard_word - 1].end < phrase_pause;
  }

  [[nodiscard]] bool are_alike(Range part, Range spare) const {
    const auto [less, more] = std::minmax({written(part), heard(spare)});
    return less > 0 && more <= 2 * less + 10;
  }

  static std::u32string_view codes_of(const Letters& letters, Range range) {
    return std::u32string_view(letters.codes)
        .substr(letters.word_starts[range.first], letters.in_words(range.first, range.end));
  }

  static bool has_digit(const Letters& letters, Range range) {
    return std::ranges::any_of(codes_of(letters, range), is_digit);
  }

  // Whether only `figures` has digits, and `spelt` has all of its other letters in their order.
  static bool may_spell_out(std::u32string_view spelt, std::u32string_view figures) {
    if (std::ranges::any_of(spelt, is_digit) || std::ranges::none_of(figures, is_digit))
      return false;
    for (const char32_t code : figures) {
      if (is_digit(code)) continue;
      const size_t at = spelt.find(code);
      if (at == spelt.npos) return false;
      spelt.remove_prefix(at + 1);
    }
    return true;
  }

  // Gives out the letters of heard words in proportion.
  void share(Range part, Range spare) {
    const auto letter_at = [&](int word) {
      return speech_.letters.word_starts[spare.first] +
             written({part.first, word}) * heard(spare) / written(part);
    };
    for (int index = part.first; index < part.end; ++index) {
      if (written({index, index + 1}) == 0) continue;
      Script::Word& word = words_[index];
      word.fate = Fate::paired;
      word.first = letter_at(index);
      word.last = std::max(word.first, letter_at(index + 1) - 1);
    }
  }

  // Figures that were heard as words pair with only some of those. They also take what is left
  // over on each side within the spoken sentence, unless that is too much for such a number.
  void widen_numbers() {
    const Letters& letters = speech_.letters;
    const auto joins = [&](int word) {
      return letters.before[letters.word_starts[word]] != Boundary::sentence;
    };
    int free_from = 0;
    for (int index = 0, next = 0; index < count(); index = next) {
      next = script_.run_end(index + 1, [](const auto& word) { return word.fate != Fate::paired; });
      Script::Word& word = words_[index];
      if (word.fate != Fate::paired) continue;
      Range own{letters.word_at(word.first), letters.word_at(word.last) + 1};
      if (has_digit(script_.letters, {index, index + 1}) && !has_digit(letters, own)) {
        const int free_to = next < count() ? letters.word_at(words_[next].first)
                                           : static_cast<int>(speech_.words.size());
        const int most = 2 * written({index, index + 1}) + unit_letters;
        Range wide = own;
        while (wide.end < free_to && joins(wide.end)) ++wide.end;
        if (wide.end > own.end && heard(wide) <= most) {
          own = wide;
          word.last = letters.word_starts[own.end] - 1;
        }
        wide = own;
        while (wide.first > free_from && joins(wide.first)) --wide.first;
        if (wide.first < own.first && heard(wide) <= most)
          word.first = letters.word_starts[wide.first];
      }
      free_from = own.end;
    }
  }

  // The letters of a heard word share its time evenly.
  [[nodiscard]] double time_in(int letter, int shift) const {
    const int index = speech_.letters.word_at(letter);
    const Speech::Word& word = speech_.words[index];
    return word.start + (word.end - word.start) *
                            (letter + shift - speech_.letters.word_starts[index]) /
                            heard({index, index + 1});
  }
  [[nodiscard]] double start_of(int letter) const { return time_in(letter, 0); }
  [[nodiscard]] double end_of(int letter) const { return time_in(letter, 1); }

  // A word takes the whole of each heard word that it does not share with a neighbour.
  void time_paired() {
    Script::Word* before = nullptr;
    int last_before = -1;
    for (Script::Word& word : words_) {
      if (word.fate != Fate::paired) continue;
      const int first = speech_.letters.word_at(word.first);
      const int last = speech_.letters.word_at(word.last);
      for (int index = first; index <= last; ++index) speech_.words[index].scripted = true;
      word.start = first == last_before ? start_of(word.first) : speech_.words[first].start;
      if (before != nullptr) {
        word.start = std::max(word.start, before->start);  // Speakers on two channels may overlap.
        before->end = first == last_before ? word.start : std::min(before->end, word.start);
      }
      word.end = std::max(word.start, speech_.words[last].end);
      before = &word;
      last_before = last;
    }
  }

  // A fitted word keeps close to its sentence. The others take no time.
  void time_gap(Range gap) {
    double time = gap.first > 0 ? words_[gap.first - 1].end : 0;
    const double limit = std::max(time, gap.end < count() ? words_[gap.end].start : duration_);
    for (Range run{gap.first, gap.first}; run.end < gap.end; run.first = run.end) {
      const Script::Word& opening = words_[run.first];
      run.end = script_.run_end(run.first, [&](const auto& word) {
        return word.fate == opening.fate && word.sentence == opening.sentence;
      });
      const bool leads_in = run.end == gap.end && continues_sentence(gap.end);
      const double wanted = opening.fate == Fate::fitted ? usual_letter_seconds * written(run) : 0;
      const double length = std::min(wanted, (limit - time) / (leads_in ? 1 : 2));
      if (leads_in && opening.fate == Fate::fitted) time = limit - length;
      for (int index = run.first; index < run.end; ++index) {
        words_[index].start = time;
        time = std::min(limit,
                        time + length * written({index, index + 1}) / std::max(written(run), 1));
        words_[index].end = time;
      }
    }
  }

  Script& script_;
  Speech& speech_;
  std::span<Script::Word> words_;
  double duration_;
};

}  // namespace

void place_words(Script& script, Speech& speech, double duration) {
  Placer(script, speech, duration).run();
}

}  // namespace harken::pipeline
