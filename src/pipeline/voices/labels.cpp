// A word's times are only good to a tenth of a second or two, so words are not judged one by one.
// The speakers of a segment's words are those that cover them best, less a cost for each change,
// which is small where a sentence ends.
#include "pipeline/voices/labels.h"

#include <algorithm>
#include <cmath>

#include "pipeline/voices/turns.h"

namespace harken::pipeline::voices {
namespace {

constexpr double change_cost = 0.2, change_cost_at_break = 0.04;  // Seconds of speech.
constexpr double pause_seconds = 0.3;
constexpr double distance_cost = 0.1;  // For each second to the speaker's nearest turn.
constexpr double farthest = 2;

bool is_break(const Word& before, const Word& after) {
  const auto closes = [&](const char* mark) { return before.word.ends_with(mark); };
  return after.start - before.end >= pause_seconds ||
         std::ranges::any_of(std::array{".", "?", "!", ",", "。", "？", "！", "，", "؟", "।"},
                             closes);
}

}  // namespace

Labeller::Labeller(std::span<const SpeakerTurn> turns) {
  for (const SpeakerTurn& turn : turns) {
    auto speaker = std::ranges::find(speakers_, turn.speaker, &Speaker::name);
    if (speaker == speakers_.end()) speaker = speakers_.insert(speaker, {turn.speaker});
    speaker->turns.push_back({turn.start, turn.end});
  }
  if (speakers_.empty()) speakers_.push_back({numbered(1)});  // Only the recogniser heard anyone.
}

// The seconds of the span that are in this speaker's turns, or else below zero by its distance.
double Labeller::Speaker::claim(double start, double end) const {
  auto turn = std::ranges::lower_bound(turns, start, {}, &SpeakerTurn::end);
  double distance = turn == turns.begin() ? 1e9 : start - turn[-1].end;
  if (turn != turns.end()) distance = std::min(distance, std::max(turn->start - end, 0.0));
  double covered = 0;
  for (; turn != turns.end() && turn->start < end; ++turn)
    covered += std::min(end, turn->end) - std::max(start, turn->start);
  return covered - (distance_cost * farthest * distance / (distance + farthest));
}

// Viterbi's algorithm.
std::vector<size_t> Labeller::speakers_of(std::span<const Word> words) const {
  std::vector<double> scores(speakers_.size());
  std::vector<std::vector<size_t>> before(words.size(), std::vector<size_t>(speakers_.size()));
  const auto leader = [&]() -> size_t { return std::ranges::max_element(scores) - scores.begin(); };
  for (size_t i = 0; i < words.size(); ++i) {
    const size_t best = leader();
    const bool cheap = i > 0 && is_break(words[i - 1], words[i]);
    const double changing = scores[best] - (cheap ? change_cost_at_break : change_cost);
    for (size_t speaker = 0; speaker < scores.size(); ++speaker) {
      before[i][speaker] = changing > scores[speaker] ? best : speaker;
      scores[speaker] = std::max(scores[speaker], changing) +
                        speakers_[speaker].claim(words[i].start, words[i].end);
    }
  }
  std::vector<size_t> chosen(words.size());
  for (size_t i = words.size(), speaker = leader(); i-- > 0; speaker = before[i][speaker])
    chosen[i] = speaker;
  return chosen;
}

std::vector<Segment> Labeller::split(Segment segment) const {
  const std::vector<Word> whole{{.start = segment.start, .end = segment.end}};
  const std::vector<size_t> chosen = speakers_of(segment.words.empty() ? whole : segment.words);
  segment.speaker = speakers_[chosen.front()].name;
  if (std::ranges::count(chosen, chosen.front()) == std::ssize(chosen)) return {std::move(segment)};

  std::vector<Word> words = std::exchange(segment.words, {});
  const std::vector<int> tokens = std::exchange(segment.tokens, {});
  segment.text.clear();
  std::vector<Segment> parts;
  auto token = tokens.begin();
  for (size_t i = 0; i < words.size(); ++i) {
    if (i == 0 || chosen[i] != chosen[i - 1]) {
      parts.push_back(segment);
      parts.back().speaker = speakers_[chosen[i]].name;
      if (i > 0) parts.back().start = words[i].start;
    }
    Segment& part = parts.back();
    // Tokens without text, such as timestamps, stay at the ends.
    for (const TimedToken& own : words[i].tokens) {
      for (bool found = false; !found && token != tokens.end(); found = *token++ == own.id)
        part.tokens.push_back(*token);
    }
    part.text += words[i].word;
    part.end = words[i].end;
    part.words.push_back(std::move(words[i]));
  }
  parts.back().tokens.insert(parts.back().tokens.end(), token, tokens.end());
  parts.back().end = segment.end;
  return parts;
}

}  // namespace harken::pipeline::voices
