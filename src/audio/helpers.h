#pragma once

#include <algorithm>
#include <atomic>
#include <thread>

namespace harken::audio {

// How many more threads may work on one recording. Its own three come first, and the cores are
// shared among all recordings that are being read, so a folder's files mostly get none.
class Helpers {
 public:
  Helpers() { ++recordings; }
  Helpers(const Helpers&) = delete;
  ~Helpers() { --recordings; }

  [[nodiscard]] static int count() {
    constexpr int own = 3, most = 10;
    static const auto cores = static_cast<int>(std::thread::hardware_concurrency());
    return std::clamp(cores / std::max(recordings.load(), 1) - own + 1, 0, most);
  }

 private:
  static inline std::atomic<int> recordings = 0;
};

}  // namespace harken::audio
