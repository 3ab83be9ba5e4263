#include "server/net/spool.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <system_error>

#include "base/temporary_file.h"
#include "server/net/http.h"

namespace harken::server {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t between_space_checks = 16 << 20;
constexpr uintmax_t reserved_space = 256'000'000;

// Other programs need the disk too, to save what people are working on.
bool nearly_full() {
  std::error_code unknown;
  const fs::space_info space = fs::space(fs::temp_directory_path(unknown), unknown);
  return !unknown && space.available < std::min(reserved_space, space.capacity / 10);
}

}  // namespace

struct Spool::File {
  base::TemporaryFile temporary;
  std::fstream stream{temporary.path(), std::ios::in | std::ios::out | std::ios::binary};
  uint64_t written = 0;
  uint64_t taken = 0;
};

Spool::Spool() = default;
Spool::Spool(Spool&&) noexcept = default;
Spool& Spool::operator=(Spool&&) noexcept = default;
Spool::~Spool() = default;

uint64_t Spool::size() const {
  return (file_ ? file_->written - file_->taken : 0) + newest_.size();
}

void Spool::write_out(std::string_view bytes) {
  try {
    if (!file_) file_ = std::make_unique<File>();
  } catch (const std::system_error& error) {
    throw HttpError(507, fmt::format("the server cannot write to its temporary folder ({}); start "
                                     "it with TMPDIR set to another",
                                     error.code().message()));
  }
  const uint64_t begin = file_->written;
  const uint64_t end = begin + newest_.size() + bytes.size();
  const bool check = end / between_space_checks > begin / between_space_checks;
  if ((check && nearly_full()) ||
      !(file_->stream.seekp(static_cast<std::streamoff>(begin)) << newest_ << bytes).flush()) {
    throw HttpError(507, "the server's temporary folder is full; free some space, or set TMPDIR");
  }
  file_->written = end;
  newest_.clear();
}

void Spool::append(std::string_view bytes) {
  if (newest_.size() + bytes.size() > piece_bytes) return write_out(bytes);
  newest_ += bytes;
}

void Spool::append(Spool& other) {
  while (!other.empty()) append(other.take());
}

std::string Spool::take(size_t most) {
  std::string bytes;
  bytes.reserve(std::min<uint64_t>(most, size()));
  if (file_) {
    bytes.resize(std::min<uint64_t>(most, file_->written - file_->taken));
    file_->stream.seekg(static_cast<std::streamoff>(file_->taken));
    if (!file_->stream.read(bytes.data(), std::ssize(bytes))) {
      throw HttpError(507, "the server cannot read its temporary file; set TMPDIR to a sound disk");
    }
    file_->taken += bytes.size();
    if (file_->taken == file_->written) file_.reset();
  }
  const size_t rest = most - bytes.size();
  bytes.append(newest_, 0, rest);
  newest_.erase(0, rest);
  return bytes;
}

fs::path Spool::close() {
  write_out({});
  file_->stream.close();
  return file_->temporary.path();
}

}  // namespace harken::server
