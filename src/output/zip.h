// A ZIP file in memory, through minizip. The same members always give the same bytes.
#pragma once

#include <string>
#include <string_view>

namespace harken::output {

class Zip {
 public:
  Zip();
  Zip(const Zip&) = delete;
  Zip& operator=(const Zip&) = delete;
  ~Zip();

  // Ends the member before it.
  void begin(const char* name);
  void write(std::string_view bytes);
  std::string finish();

 private:
  std::string bytes_;
  size_t position_ = 0;
  void* file_ = nullptr;
};

}  // namespace harken::output
