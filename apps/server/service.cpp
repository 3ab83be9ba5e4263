#include "server/service.h"

#include <fmt/core.h>

#include "harken/output.h"

namespace harken::server {

Gate::Pass room_to_parse(Service& service, uint64_t bytes, const std::function<void()>& meanwhile) {
  return bytes <= small_message_bytes ? nullptr : service.parsings.enter(bytes, meanwhile);
}

HttpError describe(const std::exception& failure) {
  if (const auto* refusal = dynamic_cast<const HttpError*>(&failure)) return *refusal;
  if (dynamic_cast<const Disconnected*>(&failure) != nullptr) return {499, failure.what()};
  if (dynamic_cast<const TooSlow*>(&failure) != nullptr) return {408, failure.what()};
  if (dynamic_cast<const Stopped*>(&failure) != nullptr) return {503, failure.what()};
  const auto* error = dynamic_cast<const Error*>(&failure);
  switch (error != nullptr ? error->code() : ErrorCode::io) {
    case ErrorCode::invalid_argument:
      return {400, failure.what()};
    case ErrorCode::bad_input:
      return {400, failure.what(), "file"};
    case ErrorCode::too_large:
      return {413, failure.what()};
    case ErrorCode::no_device:
    case ErrorCode::device_failure:
    case ErrorCode::out_of_memory:
      return {503, failure.what()};
    default:
      return {500, failure.what()};
  }
}

std::string error_json(const HttpError& error) {
  const char* type = error.status >= 500   ? "server_error"
                     : error.status == 429 ? "rate_limit_error"
                                           : "invalid_request_error";
  const char* code = error.status == 401   ? R"("invalid_api_key")"
                     : error.status == 429 ? R"("rate_limit_exceeded")"
                                           : "null";
  return fmt::format(R"({{"message":{},"type":"{}","param":{},"code":{}}})",
                     json_string(clipped(error.what())), type,
                     error.param.empty() ? "null" : json_string(error.param), code);
}

void record(Service& service, const Socket& socket, const std::string& what,
            const std::string& detail, int status, Duration took) {
  constexpr size_t longest_detail = 300;
  const double seconds = std::chrono::duration<double>(took).count();
  service.metrics.count_request(what, status, seconds);
  service.options.log(fmt::format("{} {} {} {:.3f}s {}", socket.peer(), what, status, seconds,
                                  ascii_json(detail.substr(0, longest_detail))));
}

void record_warning(const Service& service, const std::string& peer, const std::string& warning) {
  service.options.log(fmt::format("{} warning {}", peer, ascii_json(clipped(warning))));
}

}  // namespace harken::server
