#pragma once

#include <array>
#include <span>

namespace harken::pipeline {

// Takes out an offset, hum, wind or traffic where it outweighs the rest of one channel, since the
// detector hears no speech under it. Other audio passes unchanged.
class RumbleFilter {
 public:
  void apply(std::span<float> samples);

 private:
  bool outweighs(std::span<const float> samples);
  double high_pass(double sample);

  double energy_ = 0, slope_energy_ = 0;  // Of the last few seconds.
  double share_ = 0;                      // Of the filtered signal in the output.
  double offset_ = 0;                     // The sample at which the filter started.
  std::array<std::array<double, 2>, 2> state_{};
  bool started_ = false;
};

}  // namespace harken::pipeline
