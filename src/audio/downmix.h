#pragma once

#include <numeric>
#include <utility>

#include "audio/block.h"
#include "audio/levels.h"
#include "audio/speech_detector.h"
#include "harken/audio_input.h"

namespace harken::audio {

// Mixes channels into one without losing speech. A plain average cancels a channel that was wired
// backwards, and buries a voice under channels of music or noise. So, block by block, a channel
// that opposes the voice is inverted, and a loud one with no speech in it is left out. Of a
// surround mix only the centre is used, unless another channel speaks while it does not.
class Downmix {
 public:
  explicit Downmix(MakeDetector make_detector) : make_detector_(make_detector) {}

  // Gives `take` blocks of one channel. Channels that differ are held back until there is enough to
  // judge them by, or the format changes, as it does to none at the end.
  void push(DecodedBlock block, const auto& take) {
    if (held_.frames() > 0 && block != static_cast<AudioFormat&>(held_)) choose(false), take(mix());
    if (block.channels <= 1) return take(std::move(block));
    const bool judged = held_.seconds() >= shortest_judged;
    for (size_t i = 0; i < held_.samples.size(); ++i) {
      held_.samples[i].insert(held_.samples[i].end(), block.samples[i].begin(),
                              block.samples[i].end());
    }
    if (held_.frames() == 0) held_ = std::move(block);
    const bool full =
        held_.seconds() >= block_seconds || held_.frames() * held_.channels >= 1 << 22;
    if ((full || (!judged && held_.seconds() >= shortest_judged)) && choose(!full)) take(mix());
  }

 private:
  static constexpr float alike = 0.8F;     // Channels so correlated carry the same sound.
  static constexpr float opposed = -0.3F;  // Below this, adding them loses more than subtracting.
  static constexpr float faint = 0.05F;    // A channel with this share of the energy masks nothing.
  static constexpr float unused = 1e-6F;   // A centre with this share was left empty.
  static constexpr float sure_speech = 0.7F, no_speech = 0.3F;
  static constexpr int syllable = 8;  // In frames of the detector.
  static constexpr double shortest_judged =
      0.2;                                    // Seconds in which to see that channels are alike,
  static constexpr double block_seconds = 4;  // and in which to find the voice when they are not.

  // False, with no weights chosen, if `may_decline` and it would take the detector to choose.
  bool choose(bool may_decline) {
    const size_t count = held_.channels;
    Channels channels(count);  // An eighth of each, in short runs, is enough to compare them.
    for (size_t i = 0; i < count; ++i) {
      for (size_t at = 0; at < held_.frames(); at += 509) {
        const float* run = &held_.samples[i][at];
        channels[i].insert(channels[i].end(), run, run + std::min<size_t>(64, held_.frames() - at));
      }
    }
    std::vector<float> energy(count), total(count), peak(count, 1);
    for (size_t i = 0; i < count; ++i) energy[i] = dot(channels[i], channels[i]);
    const auto correlation = [&](size_t a, size_t b) {
      const float scale = std::sqrt(energy[a]) * std::sqrt(energy[b]);
      return a != b && scale > 0 ? dot(channels[a], channels[b]) / scale : 1;
    };
    size_t voice = std::ranges::max_element(energy) - energy.begin();
    bool differ = false;
    for (size_t i = 0; i < count; ++i) differ |= std::abs(correlation(i, voice)) < alike;
    if (differ && may_decline) return false;
    if (weights_.size() != count) weights_.assign(count, 0.5F);
    if (differ) {
      Channels speech(count);
      while (detectors_.size() < count) detectors_.push_back(make_detector_());
      for (size_t i = 0; i < count; ++i) {
        speech[i] = detectors_[i]->run(sketch(held_.samples[i]));
        peak[i] = std::ranges::max(speech[i]),
        total[i] = std::reduce(speech[i].begin(), speech[i].end());
      }
      const auto speaks_alone = [&](const std::vector<float>& own) {
        const auto alone = [](float side, float centre) {
          return side > sure_speech && centre < no_speech;
        };
        return std::inner_product(own.begin(), own.end(), speech[held_.centre].begin(), 0,
                                  std::plus(), alone) >= syllable;
      };
      if (held_.centre >= 0 && energy[held_.centre] > unused * energy[voice] &&
          std::ranges::none_of(speech, speaks_alone)) {
        return weights_.assign(count, 0), weights_[held_.centre] = 1, true;
      }
      voice = std::ranges::max_element(total) - total.begin();
      if (peak[voice] < sure_speech) return true;
    }
    // The voice keeps its sign, so that the mix does not flip between blocks.
    const float weight = std::copysign(0.5F, weights_[voice]);
    for (size_t i = 0; i < count; ++i) {
      const bool masks = peak[i] < no_speech && energy[i] > faint * energy[voice];
      weights_[i] = masks ? 0 : correlation(i, voice) < opposed ? -weight : weight;
    }
    return true;
  }

  // At `sample_rate`, by plain averaging. That is good enough to judge by, and far cheaper.
  [[nodiscard]] std::vector<float> sketch(const std::vector<float>& channel) const {
    const size_t step = (size_t{1} << 16) * held_.rate / sample_rate;
    const size_t width = std::clamp<size_t>((step + (1 << 15)) >> 16, 1, channel.size());
    std::vector<float> sums(((channel.size() - width) << 16) / step + 1);
    for (size_t tap = 0; tap < width; ++tap) {
      for (size_t i = 0; i < sums.size(); ++i) sums[i] += channel[(i * step >> 16) + tap];
    }
    make_finite(sums);
    return sums;
  }

  // New weights fade in over a fiftieth of a second.
  DecodedBlock mix() {
    if (last_weights_.size() != weights_.size()) last_weights_ = weights_;
    DecodedBlock block = std::exchange(held_, {});
    const size_t frames = block.frames(), fade = std::min<size_t>(block.rate / 50, frames);
    std::vector<float> change(fade);
    for (size_t channel = 0; channel < weights_.size(); ++channel) {
      float *to = block.samples[0].data(), *from = block.samples[channel].data();
      const float weight = weights_[channel], slope = (last_weights_[channel] - weight) / fade;
      for (size_t i = 0; i < fade; ++i) change[i] += slope * (fade - i) * from[i];
      for (size_t i = 0; channel == 0 && i < frames; ++i) to[i] *= weight;
      for (size_t i = 0; channel > 0 && i < frames; ++i) to[i] += weight * from[i];
    }
    for (size_t i = 0; i < fade; ++i) block.samples[0][i] += change[i];
    last_weights_ = weights_, block.samples.resize(block.channels = 1);
    return block;
  }

  MakeDetector make_detector_;
  DecodedBlock held_;
  std::vector<std::unique_ptr<SpeechDetector>> detectors_;
  std::vector<float> weights_, last_weights_;
};

}  // namespace harken::audio
