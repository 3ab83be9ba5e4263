#include "server/net/multipart.h"

#include <algorithm>
#include <utility>

#include "server/limits.h"
#include "server/net/http.h"

namespace harken::server {
namespace {

constexpr size_t max_boundary = 200;  // The standard allows 70.

// The value of `wanted` in a header such as: form-data; name="a;b"; filename=c
std::string header_parameter(std::string_view header, std::string_view wanted) {
  std::string name;
  std::string value;
  bool in_value = false;
  bool quoted = false;
  for (size_t i = 0; i <= header.size(); ++i) {
    if (i == header.size() || (header[i] == ';' && !quoted)) {
      if (base::lower_case(trimmed(name)) == wanted) return std::string(trimmed(value));
      name.clear();
      value.clear();
      in_value = false;
    } else if (!in_value) {
      in_value = header[i] == '=';
      if (!in_value) name += header[i];
    } else if (header[i] == '"') {
      quoted = !quoted;
    } else {
      if (quoted && header[i] == '\\' && i + 1 < header.size()) ++i;
      value += header[i];
    }
  }
  return {};
}

}  // namespace

MultipartReader::MultipartReader(std::string_view content_type, Handler handler)
    : handler_(std::move(handler)) {
  const std::string boundary = header_parameter(content_type, "boundary");
  if (!base::lower_case(content_type).starts_with("multipart/form-data") || boundary.empty() ||
      boundary.size() > max_boundary) {
    throw HttpError(400, "the request must be multipart/form-data, with a boundary");
  }
  delimiter_ = "\r\n--" + boundary;
}

bool MultipartReader::read_to_boundary() {
  const size_t found = pending_.find(delimiter_);
  const bool ended = found != std::string::npos;
  const size_t size =
      ended ? found : pending_.size() - std::min(pending_.size(), delimiter_.size());
  if (place_ == Place::content) handler_.append(std::string_view(pending_).substr(0, size));
  pending_.erase(0, ended ? size + delimiter_.size() : size);
  if (ended) place_ = Place::after_boundary;
  return ended;
}

bool MultipartReader::read_headers() {
  if (pending_.starts_with("--")) {
    place_ = Place::epilogue;
    return false;
  }
  const size_t end = pending_.find("\r\n\r\n");
  if (std::min(end, pending_.size()) > max_header_bytes || parts_ == max_form_parts) {
    throw HttpError(413, "the form has too many parts, or a part's headers are too large");
  }
  if (end == std::string::npos) return false;

  const std::string_view headers = std::string_view(pending_).substr(0, end);
  const size_t line = base::lower_case(headers).find("\r\ncontent-disposition:");
  const std::string name =
      line == std::string::npos
          ? ""
          : header_parameter(headers.substr(line, headers.find("\r\n", line + 2) - line), "name");
  if (name.empty()) throw HttpError(400, "a part of the form has no name");
  ++parts_;
  handler_.begin_part(name);
  pending_.erase(0, end + 4);
  place_ = Place::content;
  return true;
}

void MultipartReader::feed(std::string_view bytes) {
  if (place_ == Place::epilogue) return;
  pending_ += bytes;
  while (place_ == Place::after_boundary ? read_headers() : read_to_boundary()) {
  }
}

void MultipartReader::finish() const {
  if (place_ != Place::epilogue) throw HttpError(400, "the form ends before its last boundary");
}

}  // namespace harken::server
