#include "audio/bytes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "harken/error.h"
#include "harken/paths.h"
#include "harken/temporary_file.h"
#include "platform/input_file.h"

namespace harken {
namespace {

namespace fs = std::filesystem;

constexpr size_t read_size = size_t{1} << 16;

class MemorySource : public Bytes::Source {
 public:
  explicit MemorySource(std::span<const std::byte> bytes) : bytes_(bytes), rest_(bytes) {}

  size_t read(std::span<std::byte> into) override {
    const size_t count = std::min(into.size(), rest_.size());
    std::copy_n(rest_.begin(), count, into.begin());
    rest_ = rest_.subspan(count);
    return count;
  }
  [[nodiscard]] std::optional<uint64_t> size() const override { return bytes_.size(); }
  void seek(uint64_t position) override { rest_ = bytes_.subspan(position); }

 private:
  std::span<const std::byte> bytes_;
  std::span<const std::byte> rest_;
};

class FileSource : public Bytes::Source {
 public:
  FileSource(InputFile file, fs::path path, const std::atomic<bool>* stop)
      : file_(std::move(file)), path_(std::move(path)), stop_(stop) {}

  size_t read(std::span<std::byte> into) override {
    for (;;) {
      throw_if_stopped(stop_);
      if (const auto count = file_.read(into, std::chrono::milliseconds(50))) return *count;
    }
  }
  // Standard input may be a file that was partly read, so it always counts as a pipe.
  [[nodiscard]] std::optional<uint64_t> size() const override {
    return path_.empty() ? std::nullopt : file_.size();
  }
  void seek(uint64_t position) override { file_.seek(position); }
  // Resolved here, since /dev/stdin and its like mean something else to another program.
  [[nodiscard]] fs::path path() const override {
    if (TemporaryFile::is_nameless(path_)) return path_;
    std::error_code no_such_name;
    const fs::path real = path_.empty() ? path_ : real_path(path_);
    return fs::exists(real, no_such_name) ? real : fs::path();
  }

 private:
  InputFile file_;
  fs::path path_;
  const std::atomic<bool>* stop_;
};

// The file is closed before it is removed, as Windows needs.
class SpoolSource : TemporaryFile, public FileSource {
 public:
  explicit SpoolSource(Bytes& bytes)
      : FileSource(InputFile(TemporaryFile::path()), TemporaryFile::path(), nullptr) {
    std::ofstream out(TemporaryFile::path(), std::ios::binary);
    for (auto part = bytes.take(read_size); out && !part.empty(); part = bytes.take(read_size)) {
      out.write(part.data(), static_cast<std::streamsize>(part.size()));
    }
    if (!out.flush()) throw_unwritable(std::error_code(errno, std::generic_category()));
  }

  [[noreturn]] static void throw_unwritable(std::error_code cause) {
    throw Error(ErrorCode::io, fmt::format("cannot keep a temporary copy ({}); set TMPDIR to a "
                                           "folder with room, or give a file's name",
                                           cause.message()));
  }
};

std::unique_ptr<Bytes::Source> open_source(const AudioInput& input, const std::atomic<bool>& stop) {
  if (const auto* encoded = std::get_if<EncodedAudio>(&input)) {
    return std::make_unique<MemorySource>(encoded->bytes);
  }
  if (const auto* path = std::get_if<fs::path>(&input)) {
    return std::make_unique<FileSource>(InputFile(*path), *path, &stop);
  }
  return std::make_unique<FileSource>(InputFile::standard_input(), fs::path(), &stop);
}

}  // namespace

void throw_if_stopped(const std::atomic<bool>* stop) {
  if (stop != nullptr && *stop) throw Error(ErrorCode::cancelled, "cancelled");
}

Bytes::Bytes(std::unique_ptr<Source> source) : source_(std::move(source)), size_(source_->size()) {}

Bytes::Bytes(const AudioInput& input, const std::atomic<bool>& stop)
    : Bytes(open_source(input, stop)) {}

std::string_view Bytes::peek(size_t count) {
  if (buffer_.size() - used_ < count) {
    buffer_.erase(0, used_);
    buffer_start_ += std::exchange(used_, 0);
    size_t filled = buffer_.size();
    buffer_.resize(std::max(count, read_size));
    for (size_t got = 1; filled < count && got > 0; filled += got) {
      got = source_->read(std::as_writable_bytes(std::span(buffer_).subspan(filled)));
    }
    buffer_.resize(filled);
  }
  return std::string_view(buffer_).substr(used_, count);
}

std::string_view Bytes::take(size_t count) {
  const std::string_view part = peek(count);
  used_ += part.size();
  return part;
}

void Bytes::skip(uint64_t count) {
  if (size_) return seek(position() + std::min(count, *size_));
  for (size_t got = 1; count > 0 && got > 0; count -= got) {
    got = take(std::min<uint64_t>(count, read_size)).size();
  }
}

void Bytes::seek(uint64_t position) {
  position = std::min(position, *size_);
  if (position < buffer_start_ || position > buffer_start_ + buffer_.size()) {
    source_->seek(position);
    buffer_.clear();
    buffer_start_ = position;
  }
  used_ = position - buffer_start_;
}

void Bytes::make_seekable() {
  if (!size_) spool();
}

fs::path Bytes::file() {
  make_seekable();
  if (source_->path().empty()) {
    seek(0);
    spool();
  }
  return source_->path();
}

void Bytes::spool() {
  try {
    *this = Bytes(std::make_unique<SpoolSource>(*this));
  } catch (const std::system_error& error) {
    SpoolSource::throw_unwritable(error.code());
  }
}

}  // namespace harken
