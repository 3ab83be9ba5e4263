// The segmentation says how many speak in each frame, and the embeddings say who. It often takes
// two people for one where they follow each other closely, so its own speakers count only where
// there is no embedding: in overlaps, and in sounds that are too short.
//
// The weights were tuned on the same recordings as those of clusters.cpp.
#include "pipeline/voices/turns.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace harken::pipeline::voices {
namespace {

namespace segmentation = runtime::segmentation;

constexpr float embedding_weight = 10;  // Of a cosine, beside the segmentation's probability.
constexpr float change_cost = 15;       // In those units, summed over frames.
constexpr double bridged_seconds = 0.3;
constexpr size_t longest_run = 4096;  // Frames that are decided together.

using Scores = std::vector<float>;  // One for each speaker.

// How much each speaker sounds like the part of a clip that stands for a frame.
class Likeness {
 public:
  Likeness(const Evidence& evidence, std::span<const Cluster> clusters)
      : evidence_(evidence), directions_(std::max<size_t>(clusters.size(), 1)) {
    for (size_t i = 0; i < clusters.size(); ++i) directions_[i] = direction(clusters[i].voice);
    scores_.resize(directions_.size());
  }

  [[nodiscard]] size_t speakers() const { return scores_.size(); }

  // All are 0 where no part does.
  const Scores& at(int64_t frame) {
    const int32_t part = evidence_.part_at[frame];
    if (part == std::exchange(part_, part)) return scores_;
    constexpr int parts = runtime::embedding::parts;
    const Voice voice =
        part < 0 ? Voice() : unpack(evidence_.clips[part / parts].parts.at(part % parts));
    for (size_t i = 0; i < scores_.size(); ++i) scores_[i] = dot(directions_[i], voice);
    return scores_;
  }

 private:
  const Evidence& evidence_;
  std::vector<Voice> directions_;
  int32_t part_ = -1;
  Scores scores_;
};

size_t best_of(std::span<const float> scores) {
  return std::ranges::max_element(scores) - scores.begin();
}

// A window, with the real speaker that each of its own sounds most like.
struct Witness {
  Witness(const Opinion& its_opinion, Likeness& likeness) : opinion(&its_opinion) {
    std::vector<Scores> sums(speakers.size(), Scores(likeness.speakers()));
    for (int64_t frame = opinion->first; const Opinion::Frame& heard : opinion->frames) {
      const Scores& scores = likeness.at(frame++);
      for (size_t own = 0; own < sums.size(); ++own) {
        const auto alone = static_cast<float>(std::max(heard.speaks.at(own) - heard.two, 0));
        for (size_t i = 0; alone > 0 && i < scores.size(); ++i) sums[own][i] += alone * scores[i];
      }
    }
    std::ranges::transform(sums, speakers.begin(), best_of);
  }

  const Opinion* opinion;
  std::array<size_t, segmentation::speakers> speakers{};
};

struct Verdict {
  Scores scores;
  bool anyone = false;
  bool two = false;
};

// A window is surest in its middle.
void judge(int64_t frame, const std::deque<Witness>& witnesses, const Scores& likeness,
           Verdict& verdict) {
  static const auto trust = [] {
    std::array<float, segmentation::frames> all{};
    for (int i = 0; i < segmentation::frames; ++i)
      all.at(i) = static_cast<float>(
          0.1 + (0.9 * std::sin(std::numbers::pi * (i + 0.5) / segmentation::frames)));
    return all;
  }();
  verdict.scores.assign(likeness.size(), 0);
  float total = 0, anyone = 0, two = 0;
  for (const Witness& witness : witnesses) {
    const int64_t place = frame - witness.opinion->first;
    const Opinion::Frame& heard = witness.opinion->frames[place];
    const float weight = trust.at(place);
    total += 255 * weight;
    anyone += weight * static_cast<float>(heard.anyone);
    two += weight * static_cast<float>(heard.two);
    for (size_t own = 0; own < heard.speaks.size(); ++own)
      verdict.scores[witness.speakers.at(own)] += weight * static_cast<float>(heard.speaks.at(own));
  }
  for (size_t i = 0; i < likeness.size(); ++i)
    verdict.scores[i] =
        (verdict.scores[i] + (embedding_weight * likeness[i] * (total - two))) / total;
  verdict.anyone = 2 * anyone > total;
  verdict.two = 2 * two > total;
}

// Gathers unbroken speech, and then chooses its speakers by Viterbi's algorithm.
class Turns {
 public:
  Turns(size_t speakers, double seconds) : latest_(speakers, -1), seconds_(seconds) {}

  void add(int64_t frame, const Verdict& verdict) {
    if (!verdict.anyone || run_.size() == longest_run) decide();
    if (run_.empty()) first_ = frame;
    if (verdict.anyone) run_.push_back(verdict);
  }

  std::vector<Turn> finish() {
    decide();
    return std::move(turns_);
  }

 private:
  void decide() {
    if (run_.empty()) return;
    std::vector<Scores> totals{run_.front().scores};
    for (const Verdict& verdict : std::span(run_).subspan(1)) {
      Scores next = totals.back();
      const float changing = std::ranges::max(next) - change_cost;
      for (size_t i = 0; i < next.size(); ++i)
        next[i] = std::max(next[i], changing) + verdict.scores[i];
      totals.push_back(std::move(next));
    }
    std::vector<size_t> chosen(run_.size());
    for (size_t i = run_.size(), speaker = best_of(totals.back()); i-- > 0; chosen[i] = speaker) {
      if (totals[i][speaker] < std::ranges::max(totals[i]) - change_cost)
        speaker = best_of(totals[i]);
    }
    for (int64_t i = 0; i < std::ssize(run_); ++i) {
      mark(first_ + i, chosen[i]);
      run_[i].scores[chosen[i]] = -INFINITY;
      if (run_[i].two && latest_.size() > 1) mark(first_ + i, best_of(run_[i].scores));
    }
    run_.clear();
  }

  void mark(int64_t frame, size_t speaker) {
    const double start = (1.0 * segmentation::lead_samples / sample_rate) +
                         (static_cast<double>(frame) * frame_seconds);
    if (start + frame_seconds > seconds_) return;
    int64_t& latest = latest_[speaker];
    if (latest < 0 || start - turns_[latest].span.end > bridged_seconds) {
      latest = std::ssize(turns_);
      turns_.push_back({{start}, speaker});
    }
    turns_[latest].span.end = start + frame_seconds;
  }

  std::vector<Verdict> run_;
  int64_t first_ = 0;  // The run's first frame.
  std::vector<Turn> turns_;
  std::vector<int64_t> latest_;  // Each speaker's last turn.
  double seconds_;
};

}  // namespace

std::vector<Turn> find_turns(const Evidence& evidence, std::span<const Cluster> clusters) {
  Likeness likeness(evidence, clusters);
  Turns turns(likeness.speakers(), evidence.seconds);
  std::deque<Witness> witnesses;
  auto next = evidence.opinions.begin();
  Verdict verdict;
  for (int64_t frame = 0; frame < std::ssize(evidence.part_at); ++frame) {
    if (next != evidence.opinions.end() && next->first == frame)
      witnesses.emplace_back(*next++, likeness);
    if (witnesses.front().opinion->first + segmentation::frames == frame) witnesses.pop_front();
    judge(frame, witnesses, likeness.at(frame), verdict);
    turns.add(frame, verdict);
  }
  return turns.finish();
}

}  // namespace harken::pipeline::voices
