// A signal that tells its own time: a rising ladder of tones, each of which is found again by its
// pitch after any codec. It shows which stretches of a recording were read, and where they went.
#pragma once

#include <numbers>
#include <regex>

#include "audio/media.h"

namespace harken::media {

inline constexpr double step_seconds = 0.5;
inline constexpr int steps = 16;  // In one ladder. Three ladders stay within a telephone's band.
inline constexpr double ladder_seconds = steps * step_seconds;
inline constexpr double lowest_pitch = 400, pitch_step = 60;

inline Signal ladder(int number) {
  Signal signal = hiss(ladder_seconds, 0.003F, number + 1);
  for (size_t i = 0; i < signal.size(); ++i) {
    const double time = static_cast<double>(i) / sample_rate;
    const double pitch =
        lowest_pitch + pitch_step * (number * steps + std::floor(time / step_seconds));
    signal[i] += static_cast<float>(0.3 * std::sin(2 * std::numbers::pi * pitch * time));
  }
  return signal;
}

// The times at which each step is heard, to the nearest twentieth of a second.
using Heard = std::map<int, std::vector<double>>;

inline Heard find_steps(const Signal& signal) {
  constexpr size_t window = sample_rate / 20;
  Heard heard;
  for (size_t first = 0; first + window <= signal.size(); first += window) {
    const float* at = signal.data() + first;
    int crossings = 0;
    for (size_t i = 1; i < window; ++i)
      crossings += static_cast<int>((at[i] < 0) != (at[i - 1] < 0));
    const double step = std::round((10 * crossings - lowest_pitch) / pitch_step);
    if (step < 0) continue;
    // Goertzel's recurrence gives the share of the energy that is at this step's pitch.
    const double turn =
        2 * std::cos(2 * std::numbers::pi * (lowest_pitch + pitch_step * step) / sample_rate);
    double last = 0, before = 0, energy = 1e-3;
    for (size_t i = 0; i < window; ++i) {
      const double next = at[i] + turn * last - before;
      before = last, last = next, energy += at[i] * at[i];
    }
    const double share =
        2 * (last * last + before * before - turn * last * before) / (window * energy);
    if (share > 0.7)
      heard[static_cast<int>(step)].push_back(static_cast<double>(first) / sample_rate);
  }
  return heard;
}

// Whether these steps are all heard, once, with the first at `start`, to within 0.3 s.
inline testing::AssertionResult climbs(const Heard& heard, int first, int count, double start) {
  for (int step = first; step < first + count; ++step) {
    const double due = start + (step - first) * step_seconds;
    if (!heard.contains(step)) return testing::AssertionFailure() << "step " << step << " is lost";
    const std::vector<double>& times = heard.at(step);
    if (times.front() < due - 0.3 || times.back() + 0.05 > due + step_seconds + 0.3) {
      return testing::AssertionFailure()
             << "step " << step << " is due at " << due << " but lasts from " << times.front()
             << " to " << times.back();
    }
  }
  return testing::AssertionSuccess();
}

inline testing::AssertionResult climbs(const Recording& recording, int number = 0,
                                       double start = 0) {
  return climbs(find_steps(recording.samples()), number * steps, steps, start)
         << "; " << recording.warnings;
}

// Whether a warning names a time, or a span of time, that meets this one.
inline bool names_time(const std::string& warnings, double from, double to) {
  static const std::regex time(R"((?:at|after|from) (\d+):(\d\d)(?: to (\d+):(\d\d))?)");
  return std::any_of(std::sregex_iterator(warnings.begin(), warnings.end(), time), {},
                     [&](const std::smatch& match) {
                       const auto at = [&](int group) {
                         return 60 * std::stoi(match[group]) + std::stoi(match[group + 1]);
                       };
                       return at(1) <= to && at(match[3].matched ? 3 : 1) >= from;
                     });
}

// A way to store audio: an extension, and ffmpeg's options.
struct Kind {
  std::string extension, options;

  // One of the ladders as such a file. `more` are further options for the output.
  [[nodiscard]] const std::string& bytes(int number = 0, const std::string& more = "") const {
    static std::map<std::string, std::string> made;
    std::string& bytes = made[std::to_string(number) + name() + more];
    if (bytes.empty())
      bytes = load(convert(ladder(number), options + " " + more, "ladder." + extension));
    return bytes;
  }
  [[nodiscard]] std::string name() const { return extension + " " + options; }
};

// The option that delays the timestamps of a ladder's second half.
inline std::string with_pause(double seconds) {
  return "-af asetnsamples=160,asetpts=PTS+gte(T\\,4)*" + std::to_string(seconds) + "/TB";
}

// The options that put a picture beside the signal.
inline std::string with_picture(const std::string& options) {
  return "-i IN -f lavfi -i testsrc=s=32x32:r=25:d=8 " + options;
}

}  // namespace harken::media
