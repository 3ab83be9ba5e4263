#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <utility>

namespace harken::server {

// Counts for Prometheus. Safe to use from several threads.
class Metrics {
 public:
  // `route` is one of ours, never a client's text.
  void count_request(const std::string& route, int status, double seconds);
  void count_audio(double seconds);

  [[nodiscard]] std::string text() const;
  static std::string gauge(const char* name, const char* help, double value);

 private:
  static constexpr std::array<double, 9> bounds{0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600};

  struct Times {
    std::array<uint64_t, bounds.size()> within{};
    uint64_t count = 0;
    double sum = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::pair<std::string, int>, uint64_t> requests_;
  std::map<std::string, Times> times_;
  double audio_seconds_ = 0;
};

}  // namespace harken::server
