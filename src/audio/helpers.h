#pragma once

#include <algorithm>
#include <atomic>
#include <thread>

namespace harken::audio {

// How many more threads may work on one recording. Its own keep about two cores busy, and the cores
// are shared among all recordings that are being read, so a folder's files mostly get none.
class Helpers {
 public:
  Helpers() { ++recordings; }
  Helpers(const Helpers&) = delete;
  ~Helpers() { --recordings; }

  [[nodiscard]] static int count() {
    constexpr int busy = 2, most = 10;
    return std::clamp(cores / std::max(recordings.load(), 1) - busy, 0, most);
  }

  // The cores that recordings may fill. The rest are for the threads that drive a device.
  [[nodiscard]] static int usable_cores() { return std::max(cores - (cores / 8), 2); }
  // Whether one thread for each recording fills them.
  [[nodiscard]] static bool crowded() { return recordings >= usable_cores(); }

  // Tests pretend to have more.
  static inline std::atomic<int> cores = static_cast<int>(std::thread::hardware_concurrency());

 private:
  static inline std::atomic<int> recordings = 0;
};

}  // namespace harken::audio
