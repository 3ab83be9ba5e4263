#include "c_api/status.h"

#include <array>
#include <new>
#include <string_view>

#include "base/text.h"

namespace harken::c_api {
namespace {

// Fixed, so that running out of memory can be reported too.
thread_local std::array<char, 4096> last_error{};

harken_status fail(harken_status status, std::string_view message) {
  const size_t length = base::character_start(message, last_error.size() - 1);
  last_error[message.copy(last_error.data(), length)] = '\0';
  return status;
}

harken_status status_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
      return HARKEN_INVALID_ARGUMENT;
    case ErrorCode::bad_input:
      return HARKEN_BAD_INPUT;
    case ErrorCode::bad_model:
      return HARKEN_BAD_MODEL;
    case ErrorCode::too_large:
      return HARKEN_TOO_LARGE;
    case ErrorCode::io:
      return HARKEN_IO;
    case ErrorCode::network:
      return HARKEN_NETWORK;
    case ErrorCode::no_device:
      return HARKEN_NO_DEVICE;
    case ErrorCode::device_failure:
      return HARKEN_DEVICE_FAILURE;
    case ErrorCode::out_of_memory:
      return HARKEN_OUT_OF_MEMORY;
    case ErrorCode::cancelled:
      return HARKEN_CANCELLED;
  }
  return HARKEN_UNEXPECTED;
}

}  // namespace

harken_status current_failure() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return fail(status_of(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return fail(HARKEN_OUT_OF_MEMORY, "memory ran out; use a smaller model or batch");
  } catch (const std::exception& error) {
    return fail(HARKEN_UNEXPECTED, error.what());
  } catch (...) {
    return fail(HARKEN_UNEXPECTED, "a callback threw an exception");
  }
}

}  // namespace harken::c_api

const char* harken_last_error() { return harken::c_api::last_error.data(); }
