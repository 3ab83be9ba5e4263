// A cached blob is one file: a line with the format's version and a checksum, the key, the blob.
#include <fmt/core.h>

#include <fstream>
#include <random>
#include <sstream>

#include "base/text.h"
#include "core/system.h"

namespace harken::kernels {
namespace {

namespace fs = std::filesystem;

fs::path path_of(std::string_view kind, std::string_view key) {
  return base::cache_folder() / kind / fmt::format("{:016x}", base::fingerprint(key));
}

std::string header(std::string_view key, std::string_view blob) {
  return fmt::format("harken cache 1 {:016x} {}\n{}\n", base::fingerprint(blob), key.size(), key);
}

}  // namespace

std::optional<std::string> read_cached(std::string_view kind, std::string_view key) {
  std::ostringstream contents;
  contents << std::ifstream(path_of(kind, key), std::ios::binary).rdbuf();
  const std::string file = contents.str();
  const size_t header_bytes = header(key, {}).size();
  if (file.size() < header_bytes) return std::nullopt;
  std::string blob = file.substr(header_bytes);
  if (!file.starts_with(header(key, blob))) return std::nullopt;
  return blob;
}

void write_cached(std::string_view kind, std::string_view key, std::string_view blob) {
  const fs::path path = path_of(kind, key);
  fs::path partial = path;
  partial += fmt::format(".{:08x}", std::random_device()());
  std::error_code failure;
  fs::create_directories(path.parent_path(), failure);
  std::ofstream file(partial, std::ios::binary);
  file << header(key, blob) << blob;
  file.close();
  if (file) fs::rename(partial, path, failure);
  if (!file || failure) fs::remove(partial, failure);
}

}  // namespace harken::kernels
