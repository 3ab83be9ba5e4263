#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace harken::server {

// Reads multipart/form-data as it arrives, holding back no more than a boundary or a part's
// headers. Bad input throws HttpError.
class MultipartReader {
 public:
  struct Handler {
    std::function<void(const std::string& name)> begin_part;
    std::function<void(std::string_view bytes)> append;
  };

  MultipartReader(std::string_view content_type, Handler handler);
  void feed(std::string_view bytes);
  void finish() const;

 private:
  enum class Place { preamble, after_boundary, content, epilogue };

  bool read_to_boundary();
  bool read_headers();

  Handler handler_;
  std::string delimiter_;
  std::string pending_ = "\r\n";  // The first boundary needs no line break before it.
  Place place_ = Place::preamble;
  int parts_ = 0;
};

}  // namespace harken::server
