#pragma once

#include <stdexcept>
#include <string>

namespace harken {

enum class ErrorCode {
  invalid_argument,  // The caller asked for something that makes no sense.
  bad_input,         // A recording or transcript cannot be read.
  bad_model,         // A model is unknown, damaged or of another kind.
  too_large,         // Input is past a stated limit.
  io,                // The file system or a helper program failed.
  network,
  no_device,  // The device asked for is absent or unusable.
  device_failure,
  out_of_memory,
  cancelled,
};

// The one exception that Harken throws. Its text is a single line, fit to show to a user.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace harken
