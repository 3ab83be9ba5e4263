#include "fuzz.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>

namespace harken::fuzz {
namespace fs = std::filesystem;

void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "It is not so that %s.\n", promise);
  std::abort();
}

std::string_view take_part(std::string_view& input, char separator) {
  const std::string_view part = input.substr(0, input.find(separator));
  input.remove_prefix(std::min(part.size() + 1, input.size()));
  return part;
}

const fs::path& scratch() {
  struct Folder {
    Folder() {
      std::string name = fs::temp_directory_path() / "harken-fuzz-XXXXXX";
      require(mkdtemp(name.data()) != nullptr, "the temporary folder can be written");
      for (const char* variable : {"TMPDIR", "HARKEN_CACHE"}) setenv(variable, name.c_str(), 1);
      path = name;
    }
    ~Folder() {
      std::error_code ignored;
      fs::remove_all(path, ignored);
    }
    fs::path path;
  };
  static const Folder folder;
  return folder.path;
}

fs::path save(const std::string& name, std::string_view bytes) {
  fs::path path = scratch() / name;
  fs::remove(path);
  if (!bytes.empty()) std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

fs::path save_expanded(const std::string& name, std::string_view bytes) {
  constexpr std::string_view mark = "ZERO";
  constexpr size_t count_bytes = 3;
  constexpr std::streamoff largest = 16 << 20;
  fs::path path = save(name, "");
  std::ofstream file(path, std::ios::binary);
  while (file.tellp() < largest) {
    const size_t at = std::min(bytes.find(mark), bytes.size());
    file << bytes.substr(0, at);
    if (bytes.size() < at + mark.size() + count_bytes) break;
    uint32_t count = 0;
    std::memcpy(&count, &bytes[at + mark.size()], count_bytes);
    if (count > 0) file.seekp(count - 1, std::ios::cur).put('\0');
    bytes.remove_prefix(at + mark.size() + count_bytes);
  }
  return path;
}

}  // namespace harken::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  harken::fuzz::scratch();
  harken::fuzz::run({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
