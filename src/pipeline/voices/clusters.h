// Who is who: which clips have the same voice.
#pragma once

#include <array>
#include <deque>
#include <span>

#include "runtime/voices.h"

namespace harken::pipeline::voices {

// An embedding, or a weighted sum of some. Only its direction says how someone sounds.
using Voice = std::array<float, runtime::embedding::width>;
// A direction in a quarter of the memory.
using PackedVoice = std::array<int8_t, runtime::embedding::width>;

PackedVoice pack(std::span<const float> embedding);
Voice unpack(const PackedVoice& packed);  // Of length 1, or else 0.
Voice direction(Voice voice);             // Likewise.
float dot(const Voice& a, const Voice& b);

struct Clip {
  double seconds = 0;  // That it stands for.
  double heard = 0;    // The seconds of different sound in it.
  PackedVoice whole{};
  std::array<PackedVoice, runtime::embedding::parts> parts{};
};

struct Cluster {
  Voice voice{};  // The sum of its clips' directions, each times its seconds.
  double seconds = 0;

  void add(const Cluster& other);
};

// As many as there seem to be, within the bounds. There are fewer only for lack of clips.
std::vector<Cluster> cluster(const std::deque<Clip>& clips, int least, int most);

// For each cluster, the index of the known voice that it has, or -1. None is given twice.
std::vector<int> match(std::span<const Cluster> clusters, std::span<const Voice> known);

}  // namespace harken::pipeline::voices
