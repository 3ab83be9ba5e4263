#include "harken/subtitles.h"

#include <utility>

#include "output/shaper.h"

namespace harken {

struct SubtitleShaper::State {
  explicit State(const SubtitleOptions& options)
      : shaper(options, [this](Cue cue) { cues.push_back(std::move(cue)); }) {}

  std::vector<Cue> cues;  // Released, and not yet handed over.
  output::Shaper shaper;
};

SubtitleShaper::SubtitleShaper(const SubtitleOptions& options)
    : state_(std::make_unique<State>(options)) {}

SubtitleShaper::SubtitleShaper(SubtitleShaper&&) noexcept = default;
SubtitleShaper& SubtitleShaper::operator=(SubtitleShaper&&) noexcept = default;
SubtitleShaper::~SubtitleShaper() = default;

std::vector<Cue> SubtitleShaper::add(const Segment& segment) {
  state_->shaper.add(segment);
  return std::exchange(state_->cues, {});
}

std::vector<Cue> SubtitleShaper::finish(double duration) {
  state_->shaper.finish(duration);
  return std::exchange(state_->cues, {});
}

}  // namespace harken
