#pragma once

#include "pipeline/voices/listener.h"

namespace harken::pipeline::voices {

struct Turn {
  runtime::Span span;  // From the first sample that was heard.
  size_t speaker = 0;
};

// In order of their starts. Without any clusters, all speech is the first speaker's.
std::vector<Turn> find_turns(const Evidence& evidence, std::span<const Cluster> clusters);

inline std::string numbered(int speaker) { return "Speaker " + std::to_string(speaker); }

}  // namespace harken::pipeline::voices
