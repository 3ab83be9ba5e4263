// Encoded audio, wherever it comes from.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "harken/audio_input.h"

namespace harken {

// A buffered stream that can look ahead, and can seek if it has a size.
class Bytes {
 public:
  class Source {
   public:
    virtual ~Source() = default;
    virtual size_t read(std::span<std::byte> into) = 0;  // Zero only at the end.
    [[nodiscard]] virtual std::optional<uint64_t> size() const { return std::nullopt; }
    virtual void seek(uint64_t /*position*/) {}
    [[nodiscard]] virtual std::filesystem::path path() const { return {}; }
  };

  explicit Bytes(std::unique_ptr<Source> source);
  // Of anything but Samples. Waiting on a pipe ends when `stop` becomes true.
  Bytes(const AudioInput& input, const std::atomic<bool>& stop);

  // Both give fewer bytes only at the end. The view lasts until the next call.
  std::string_view peek(size_t count);
  std::string_view take(size_t count);
  void skip(uint64_t count);

  [[nodiscard]] uint64_t position() const { return buffer_start_ + used_; }
  [[nodiscard]] std::optional<uint64_t> size() const { return size_; }
  void seek(uint64_t position);

  // Copies a pipe to a temporary file, so that it can seek. What was already taken is left out.
  void make_seekable();
  // A file that another program can open, made if there is none.
  std::filesystem::path file();

 private:
  void spool();

  std::unique_ptr<Source> source_;
  std::optional<uint64_t> size_;
  std::string buffer_;
  uint64_t buffer_start_ = 0;
  size_t used_ = 0;
};

// Throws ErrorCode::cancelled if `stop` is true.
void throw_if_stopped(const std::atomic<bool>* stop);

}  // namespace harken
