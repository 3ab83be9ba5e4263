#include "server/metrics.h"

#include <fmt/core.h>

namespace harken::server {
namespace {

std::string heading(const char* name, const char* type, const char* help) {
  return fmt::format("# HELP {0} {2}\n# TYPE {0} {1}\n", name, type, help);
}

}  // namespace

void Metrics::count_request(const std::string& route, int status, double seconds) {
  const std::lock_guard lock(mutex_);
  ++requests_[{route, status}];
  Times& times = times_[route];
  ++times.count;
  times.sum += seconds;
  for (size_t i = 0; i < bounds.size(); ++i) times.within[i] += seconds <= bounds[i] ? 1 : 0;
}

void Metrics::count_audio(double seconds) {
  const std::lock_guard lock(mutex_);
  audio_seconds_ += seconds;
}

std::string Metrics::gauge(const char* name, const char* help, double value) {
  return heading(name, "gauge", help) + fmt::format("{} {}\n", name, value);
}

std::string Metrics::text() const {
  const std::lock_guard lock(mutex_);
  std::string text = heading("harken_requests_total", "counter", "Finished requests.");
  for (const auto& [key, count] : requests_) {
    text += fmt::format("harken_requests_total{{route=\"{}\",status=\"{}\"}} {}\n", key.first,
                        key.second, count);
  }
  constexpr const char* name = "harken_request_seconds";
  text += heading(name, "histogram", "From a request's head to the end of its response.");
  for (const auto& [route, times] : times_) {
    for (size_t i = 0; i < bounds.size(); ++i) {
      text += fmt::format("{}_bucket{{route=\"{}\",le=\"{}\"}} {}\n", name, route, bounds[i],
                          times.within[i]);
    }
    text += fmt::format(
        "{0}_bucket{{route=\"{1}\",le=\"+Inf\"}} {2}\n{0}_count{{route=\"{1}\"}} {2}\n"
        "{0}_sum{{route=\"{1}\"}} {3}\n",
        name, route, times.count, times.sum);
  }
  return text + heading("harken_audio_seconds_total", "counter", "Audio that was transcribed.") +
         fmt::format("harken_audio_seconds_total {}\n", audio_seconds_);
}

}  // namespace harken::server
