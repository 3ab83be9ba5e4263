#include "base/messages.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <new>
#include <system_error>

namespace harken::base {

std::string failure_text(const std::exception& failure) {
  if (dynamic_cast<const std::bad_alloc*>(&failure) != nullptr) {
    return "out of memory; try a smaller --model or --batch";
  }
  const auto* system = dynamic_cast<const std::system_error*>(&failure);
  if (system != nullptr && system->code() == std::errc::resource_unavailable_try_again) {
    return "cannot start a thread; lower --threads or --batch, or raise the limits on processes "
           "and memory";
  }
  return failure.what();
}

std::string about(const std::string& name, std::string_view message) {
  const bool named = message.starts_with(name + ":") || message.starts_with(name + " ");
  return named ? std::string(message) : fmt::format("{}: {}", name, message);
}

std::string time_text(double seconds) {
  const int64_t whole = std::llround(std::clamp(seconds, 0.0, 1e12));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace harken::base
