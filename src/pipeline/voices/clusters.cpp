// Clips are joined by average linkage, a few hundred at a time, so that time grows linearly. That
// leaves strays: a voice in another mood, two voices in one clip, a cough. They join a speaker or
// are dropped, and then every clip goes to the nearest speaker, twice.
//
// The similarities are cosines. They were tuned on 15 excerpts of AMI meetings and on spliced
// LibriSpeech, where two clips of one speaker have about 0.55 and those of two about 0.2.
#include "pipeline/voices/clusters.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace harken::pipeline::voices {
namespace {

constexpr float linked = 0.32F;      // The mean over pairs of clips.
constexpr float same_voice = 0.55F;  // Between the centres of two clusters, like the next two.
constexpr float close_voice = 0.45F;
constexpr float known_voice = 0.5F;
constexpr double stray_share = 0.3;   // Of a close cluster's time.
constexpr double least_share = 0.03;  // A speaker has this much of the speech, or else so long.
constexpr double enough_seconds = 10;
constexpr double least_asked_seconds = 2;  // Enough for a speaker whom the caller expects.
constexpr double telling_seconds = 0.5;    // A clip with less sound only follows the others.
constexpr size_t clips_at_once = 400, most_groups = 400;

using Clips = std::vector<const Clip*>;

float length(const Voice& voice) { return std::sqrt(dot(voice, voice)); }

void add_scaled(Voice& sum, const Voice& voice, double scale) {
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += static_cast<float>(scale) * voice[i];
}

Cluster cluster_of(const Clip& clip) {
  Cluster one{.seconds = clip.seconds};
  add_scaled(one.voice, unpack(clip.whole), clip.seconds);
  return one;
}

size_t nearest(std::span<const Voice> directions, const Voice& voice) {
  return std::ranges::max_element(directions, {},
                                  [&](const Voice& one) { return dot(one, voice); }) -
         directions.begin();
}

std::vector<Voice> directions_of(std::span<const Cluster> clusters) {
  std::vector<Voice> all(clusters.size());
  std::ranges::transform(clusters, all.begin(),
                         [](const Cluster& one) { return direction(one.voice); });
  return all;
}

// Clips that are being linked. The mean similarity between two groups' clips is the product of
// their mean directions.
struct Group {
  Cluster cluster;
  Voice mean{};
  double clips = 1;
};

// Follows nearest neighbours until two are each other's, which may be joined whatever else is.
std::vector<Group> link(std::vector<Group> open) {
  std::vector<Group> chain, finished;
  while (!open.empty() || !chain.empty()) {
    float best = -2;
    size_t next = 0;
    for (size_t i = 0; !chain.empty() && i < open.size(); ++i) {
      if (const float similarity = dot(open[i].mean, chain.back().mean); similarity > best)
        std::tie(best, next) = std::pair(similarity, i);
    }
    const float back = chain.size() > 1 ? dot(chain.end()[-2].mean, chain.back().mean) : -2;
    if (chain.empty() || best > std::max(back, linked)) {
      chain.push_back(std::exchange(open[next], open.back()));
      open.pop_back();
    } else if (chain.size() > 1) {
      const Group &a = chain.back(), &b = chain.end()[-2];
      Group both{.cluster = a.cluster, .clips = a.clips + b.clips};
      both.cluster.add(b.cluster);
      for (const Group* part : {&a, &b})
        add_scaled(both.mean, part->mean, part->clips / both.clips);
      chain.resize(chain.size() - 2);
      open.push_back(both);
    } else {
      finished.push_back(chain.back());
      chain.clear();
    }
  }
  return finished;
}

std::vector<Cluster> link_all(const Clips& clips) {
  std::vector<Group> groups;
  for (size_t i = 0; i < clips.size(); ++i) {
    groups.push_back({cluster_of(*clips[i]), unpack(clips[i]->whole)});
    if ((i + 1) % clips_at_once != 0 && i + 1 < clips.size()) continue;
    groups = link(std::move(groups));
    std::ranges::stable_sort(groups, std::greater(),
                             [](const Group& g) { return g.cluster.seconds; });
    groups.resize(std::min(groups.size(), most_groups));
  }
  std::vector<Cluster> clusters(groups.size());
  std::ranges::transform(groups, clusters.begin(), &Group::cluster);
  return clusters;
}

// From the smallest up.
std::vector<Cluster> without_strays(std::vector<Cluster> left, double speech_seconds,
                                    size_t least) {
  std::vector<Cluster> kept;
  while (left.size() > 1) {
    const auto smallest = std::ranges::min_element(left, {}, &Cluster::seconds);
    const Cluster own = *smallest;
    left.erase(smallest);
    Cluster& other = left[nearest(directions_of(left), own.voice)];
    const float similarity = dot(direction(own.voice), direction(other.voice));
    const bool asked = left.size() + kept.size() < least && own.seconds >= least_asked_seconds;
    if (similarity > same_voice ||
        (similarity > close_voice && own.seconds < stray_share * other.seconds)) {
      other.add(own);
    } else if (asked || own.seconds >= std::min(least_share * speech_seconds, enough_seconds)) {
      kept.push_back(own);
    }
  }
  kept.push_back(left.front());
  return kept;
}

std::vector<Clips> members_of(std::span<const Cluster> clusters, const Clips& clips) {
  const std::vector<Voice> directions = directions_of(clusters);
  std::vector<Clips> members(clusters.size());
  for (const Clip* clip : clips) members[nearest(directions, unpack(clip->whole))].push_back(clip);
  return members;
}

// Rounds of k-means. A cluster that is nobody's nearest goes.
std::vector<Cluster> settled(std::vector<Cluster> clusters, const Clips& clips, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    for (const Clips& members : members_of(std::exchange(clusters, {}), clips)) {
      if (!members.empty()) clusters.emplace_back();
      for (const Clip* clip : members) clusters.back().add(cluster_of(*clip));
    }
  }
  return clusters;
}

// How much nearer their centres the clips are for being in two clusters.
float gain(const Cluster& a, const Cluster& b) {
  Cluster both = a;
  both.add(b);
  return length(a.voice) + length(b.voice) - length(both.voice);
}

void join_nearest(std::vector<Cluster>& clusters) {
  std::tuple<float, size_t, size_t> best{INFINITY, 0, 1};
  for (size_t j = 1; j < clusters.size(); ++j) {
    for (size_t i = 0; i < j; ++i) best = std::min(best, {gain(clusters[i], clusters[j]), i, j});
  }
  const auto [loss, first, second] = best;
  clusters[first].add(clusters[second]);
  clusters.erase(clusters.begin() + static_cast<ptrdiff_t>(second));
}

// Two clusters, split where the clips differ most, or one if they are all alike.
std::vector<Cluster> halved(const Cluster& whole, const Clips& clips) {
  constexpr int power_steps = 20, rounds = 4;
  if (clips.size() < 2) return {whole};
  const auto offset_of = [&](const Clip* clip) {
    Voice offset = unpack(clip->whole);
    add_scaled(offset, whole.voice, -1 / whole.seconds);
    return offset;
  };
  Voice axis = offset_of(clips.front());
  for (int step = 0; step < power_steps; ++step) {
    Voice next{};
    for (const Clip* clip : clips) {
      const Voice offset = offset_of(clip);
      add_scaled(next, offset, clip->seconds * dot(offset, axis));
    }
    axis = direction(next);
  }
  std::vector<Cluster> halves(2);
  for (const Clip* clip : clips)
    halves[dot(offset_of(clip), axis) > 0 ? 1 : 0].add(cluster_of(*clip));
  return settled(std::move(halves), clips, rounds);
}

// False if none can be split.
bool split_widest(std::vector<Cluster>& clusters, const Clips& clips) {
  const std::vector<Clips> members = members_of(clusters, clips);
  std::vector<Cluster> best;
  size_t widest = 0;
  for (size_t i = 0; i < clusters.size(); ++i) {
    std::vector<Cluster> halves = halved(clusters[i], members[i]);
    if (halves.size() < 2 ||
        (!best.empty() && gain(halves[0], halves[1]) <= gain(best[0], best[1])))
      continue;
    best = std::move(halves);
    widest = i;
  }
  if (best.empty()) return false;
  clusters[widest] = best[0];
  clusters.push_back(best[1]);
  return true;
}

}  // namespace

float dot(const Voice& a, const Voice& b) {
  std::array<float, 16> sums{};  // Separate ones, so that the compiler may use vectors.
  for (size_t first = 0; first < a.size(); first += sums.size()) {
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += a[first + i] * b[first + i];
  }
  return std::reduce(sums.begin(), sums.end());
}

Voice direction(Voice voice) {
  const float size = length(voice);
  for (float& value : voice) value *= size > 0 ? 1 / size : 0;
  return voice;
}

PackedVoice pack(std::span<const float> embedding) {
  float largest = 0;
  for (const float value : embedding)
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : INFINITY;
  PackedVoice packed{};
  if (largest == 0 || std::isinf(largest)) return packed;
  for (size_t i = 0; i < packed.size(); ++i) {
    const float scaled = embedding[i] / largest * 127;
    packed[i] = static_cast<int8_t>(scaled + std::copysign(0.5F, scaled));
  }
  return packed;
}

Voice unpack(const PackedVoice& packed) {
  Voice voice;
  std::ranges::copy(packed, voice.begin());
  return direction(voice);
}

void Cluster::add(const Cluster& other) {
  add_scaled(voice, other.voice, 1);
  seconds += other.seconds;
}

std::vector<Cluster> cluster(const std::deque<Clip>& clips, int least, int most) {
  if (clips.empty()) return {};
  const double needed = std::min(telling_seconds, std::ranges::max(clips, {}, &Clip::heard).heard);
  Clips telling;
  double seconds = 0;
  for (const Clip& clip : clips) {
    if (clip.heard >= needed) telling.push_back(&clip);
    seconds += clip.seconds;
  }
  std::vector<Cluster> clusters =
      settled(without_strays(link_all(telling), seconds, least), telling, 2);
  while (std::ssize(clusters) > most) join_nearest(clusters);
  while (std::ssize(clusters) < least && split_widest(clusters, telling)) {
  }
  return clusters;
}

std::vector<int> match(std::span<const Cluster> clusters, std::span<const Voice> known) {
  std::vector<std::tuple<float, size_t, int>> pairs;
  for (size_t i = 0; i < clusters.size(); ++i) {
    for (int j = 0; j < std::ssize(known); ++j)
      pairs.emplace_back(dot(direction(clusters[i].voice), direction(known[j])), i, j);
  }
  std::ranges::sort(pairs, std::greater());
  std::vector<int> matches(clusters.size(), -1);
  for (const auto& [similarity, i, j] : pairs) {
    if (similarity > known_voice && matches[i] < 0 && std::ranges::count(matches, j) == 0)
      matches[i] = j;
  }
  return matches;
}

}  // namespace harken::pipeline::voices
