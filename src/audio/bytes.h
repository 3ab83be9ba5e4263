// Encoded audio by position, wherever it comes from. Of a pipe only the last few megabytes are
// kept, until it is made seekable.
#pragma once

#include <algorithm>
#include <fstream>
#include <utility>

#include "audio/block.h"
#include "base/input_file.h"
#include "base/temporary_file.h"
#include "harken/audio_input.h"

namespace harken::audio {

class Bytes {
 public:
  // Reading throws once `stop` or `cancel` is true, or after `patience` seconds without `progress`.
  Bytes(const AudioInput& input, const std::atomic<bool>& stop, double patience,
        const std::atomic<bool>* cancel = nullptr)
      : stop_(stop), cancel_(cancel), patience_(patience) {
    if (const auto* encoded = std::get_if<EncodedAudio>(&input)) {
      memory_ = {reinterpret_cast<const char*>(encoded->bytes.data()), encoded->bytes.size()};
      size = memory_.size();
    } else if (const auto* path = std::get_if<std::filesystem::path>(&input)) {
      size = file_.emplace(*path).size();
    } else {  // It may be a file that was partly read, so it always counts as a pipe.
      file_.emplace(base::InputFile::standard_input());
    }
  }

  // Both give fewer bytes only at the end, and the view lasts until the next call.
  std::string_view at(uint64_t from, size_t count) {
    return at_least(from, count).substr(0, count);
  }
  std::string_view at_least(uint64_t from, size_t count) {
    check();
    if (!size && from > start_ + buffer_.size() + kept / 2) make_seekable();
    if (from >= size.value_or(UINT64_MAX) || from < (size ? file_start_ : start_)) return {};
    if (!file_) return memory_.substr(from);
    if (size && (from < start_ || from + count > start_ + buffer_.size())) {
      file_->seek(from - file_start_), buffer_.clear(), start_ = from;
    } else if (!size && from - start_ > 2 * kept) {
      buffer_.erase(0, from - kept - start_), start_ = from - kept;
    }
    for (bool more = true; more && start_ + buffer_.size() < from + count;) more = read_more();
    return std::string_view(buffer_).substr(std::min<size_t>(from - start_, buffer_.size()));
  }

  void make_seekable() try {
    if (size) return;
    std::ofstream out(copy_.emplace().path(), std::ios::binary);
    for (bool more = true; more;) more = (out << std::exchange(buffer_, {})) && read_more();
    if (!out.flush()) throw std::system_error(errno, std::generic_category());
    size = (file_start_ = start_) + *file_.emplace(copy_->path()).size();
  } catch (const std::system_error& error) {
    throw Error(ErrorCode::io, "cannot keep a temporary copy (" + error.code().message() +
                                   "); set TMPDIR to a folder with room, or give a file's name");
  }

  void progress() { spent_ = 0, checked_ = now(); }
  // No one step counts for more than a second, so that a suspended process does not give up.
  void check() {
    throw_if_stopped(&stop_), throw_if_stopped(cancel_);
    const auto before = std::exchange(checked_, now());
    spent_ += std::min(1.0, std::chrono::duration<double>(checked_ - before).count());
    if (spent_ <= patience_) return;
    throw Error(ErrorCode::io, fmt::format("it gave no audio in {} s of reading", patience_));
  }

  [[nodiscard]] uint64_t first_kept() const { return file_start_; }
  std::optional<uint64_t> size;  // Known once it is seekable.

 private:
  static constexpr size_t read_size = 1 << 16, kept = 2 << 20;
  static constexpr auto now = std::chrono::steady_clock::now;

  bool read_more() {
    const size_t filled = buffer_.size();
    buffer_.resize(filled + read_size);
    const auto room = std::as_writable_bytes(std::span(buffer_).subspan(filled));
    std::optional<size_t> count;
    for (; !count; count = file_->read(room, std::chrono::milliseconds(50)))
      throw_if_stopped(&stop_);
    if (!size) checked_ = now();  // A pipe may keep us waiting as long as it likes.
    buffer_.resize(filled + *count);
    return *count > 0;
  }

  const std::atomic<bool>& stop_;
  const std::atomic<bool>* cancel_;
  double patience_, spent_ = 0;
  std::chrono::steady_clock::time_point checked_ = now();
  std::string_view memory_;
  std::optional<base::TemporaryFile> copy_;  // Removed after `file_` is closed, as Windows needs.
  std::optional<base::InputFile> file_;
  std::string buffer_;
  uint64_t start_ = 0, file_start_ = 0;  // Where in the input `buffer_` and `file_` begin.
};

}  // namespace harken::audio
