// From speakers' turns to the speakers of words.
#pragma once

#include <span>

#include "harken/transcript.h"

namespace harken::pipeline::voices {

class Labeller {
 public:
  explicit Labeller(std::span<const SpeakerTurn> turns);

  // The segment with its speaker, in parts where it has several. Its words have their tokens.
  [[nodiscard]] std::vector<Segment> split(Segment segment) const;

 private:
  struct Speaker {
    std::string name;
    std::vector<SpeakerTurn> turns;

    [[nodiscard]] double claim(double start, double end) const;
  };

  [[nodiscard]] std::vector<size_t> speakers_of(std::span<const Word> words) const;

  std::vector<Speaker> speakers_;
};

}  // namespace harken::pipeline::voices
