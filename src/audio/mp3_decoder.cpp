// MPEG audio through libmpg123, a frame at a time, so that gaps between frames are seen.
#include <fmt/core.h>
#include <mpg123.h>

#include <algorithm>

#include "audio/decoder.h"
#include "harken/error.h"

namespace harken {
namespace {

using Handle = std::unique_ptr<mpg123_handle, decltype(&mpg123_delete)>;

Handle make_handle() {
  Handle handle(mpg123_new(nullptr, nullptr), mpg123_delete);
  if (!handle) throw Error(ErrorCode::out_of_memory, "libmpg123 could not start");
  mpg123_param(handle.get(), MPG123_ADD_FLAGS,
               MPG123_QUIET | MPG123_FORCE_FLOAT | MPG123_SKIP_ID3V2, 0);
  mpg123_param(handle.get(), MPG123_RESYNC_LIMIT, -1, 0);
  mpg123_open_feed(handle.get());
  return handle;
}

void feed(mpg123_handle* handle, std::string_view bytes) {
  mpg123_feed(handle, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

bool found_frame(int status) { return status == MPG123_OK || status == MPG123_NEW_FORMAT; }

int64_t frame_size(mpg123_handle* handle) {
  size_t body = 0;
  mpg123_framedata(handle, nullptr, nullptr, &body);
  return static_cast<int64_t>(body) + 4;
}

// One header turns up in any noise, so this asks for several frames, each right after the last.
bool starts_mp3(std::string_view head) {
  if (head.size() < 4 || head[0] != '\xff' || (head[1] & 0xe0) != 0xe0) return false;
  const Handle handle = make_handle();
  feed(handle.get(), head);
  int64_t end = 0;
  for (int frame = 0; frame < 4; ++frame) {
    if (!found_frame(mpg123_framebyframe_next(handle.get()))) return false;
    const int64_t start = mpg123_framepos(handle.get());
    if (frame > 0 && start != end) return false;
    end = start + frame_size(handle.get());
    off_t number = 0;
    unsigned char* samples = nullptr;
    size_t size = 0;
    mpg123_framebyframe_decode(handle.get(), &number, &samples, &size);
  }
  return true;
}

class Mp3Decoder : public Decoder {
 public:
  explicit Mp3Decoder(const DecoderContext& context) : context_(context) {
    if (const auto size = context.bytes.size()) {
      mpg123_set_filesize(handle_.get(), static_cast<off_t>(*size - context.bytes.position()));
    }
    has_frame_ = next_frame();
    const off_t length = mpg123_length(handle_.get());
    if (has_frame_ && length > 0) duration_ = static_cast<double>(length) / rate_;
    long delay = -1;  // Only a length header gives it.
    mpg123_getstate(handle_.get(), MPG123_ENC_DELAY, &delay, nullptr);
    length_is_stated_ = delay >= 0;
  }

  bool read(DecodedBlock& block) override {
    if (!has_frame_) {
      if (length_is_stated_ && seconds_ < duration_.value_or(0) - 0.5) {
        context_.warn(fmt::format("the file is cut short: it ends at {} of {}",
                                  clock_time(seconds_), clock_time(*duration_)));
      }
      return false;
    }
    block.rate = rate_;
    block.channels = channels_;
    block.samples.clear();
    block.samples.reserve(decoded_block_samples + longest_frame);
    while (has_frame_ && block.rate == rate_ && block.channels == channels_ &&
           block.samples.size() < decoded_block_samples) {
      if (silence_ > 0) {
        const size_t frames = std::min(silence_, decoded_block_samples / channels_);
        block.samples.resize(block.samples.size() + frames * channels_);
        silence_ -= frames;
        seconds_ += static_cast<double>(frames) / rate_;
      } else {
        decode_frame(block.samples);
        has_frame_ = next_frame();
      }
    }
    return true;
  }

  [[nodiscard]] std::optional<double> duration() const override { return duration_; }

 private:
  void decode_frame(std::vector<float>& into) {
    off_t number = 0;
    unsigned char* samples = nullptr;
    size_t size = 0;
    mpg123_framebyframe_decode(handle_.get(), &number, &samples, &size);
    const auto* first = reinterpret_cast<const float*>(samples);
    const size_t count = size / sizeof(float);
    into.insert(into.end(), first, first + count);
    seconds_ += static_cast<double>(count) / channels_ / rate_;
  }

  bool next_frame() {
    const bool tag_follows = starts_tag(bytes_after_frame());
    for (int status = 0; !found_frame(status = mpg123_framebyframe_next(handle_.get()));) {
      const std::string_view more = context_.bytes.take(feed_size);
      if (more.empty()) {
        if (!tag_follows && fed_ - frame_end_ > 4096) warn_of_damage();
        return false;
      }
      if (status != MPG123_NEED_MORE) warn_of_damage();
      feed(handle_.get(), more);
      recent_.erase(0, recent_.size() - std::min(recent_.size(), feed_size)).append(more);
      fed_ += static_cast<int64_t>(more.size());
    }
    long rate = 0;
    int encoding = 0;
    mpg123_getformat(handle_.get(), &rate, &channels_, &encoding);
    rate_ = static_cast<int>(rate);

    const int64_t start = mpg123_framepos(handle_.get());
    if (frame_end_ > 0 && start > frame_end_ && !tag_follows) bridge(start - frame_end_);
    frame_end_ = start + frame_size(handle_.get());
    frame_bytes_ += frame_end_ - start;
    return true;
  }

  std::string bytes_after_frame() {
    const auto unread = static_cast<size_t>(fed_ - frame_end_);
    if (unread > recent_.size()) return {};
    return recent_.substr(recent_.size() - unread, 8).append(context_.bytes.peek(8));
  }

  // Lost bytes become silence at the average bit rate, so that later times stay right.
  void bridge(int64_t lost_bytes) {
    warn_of_damage();
    const double seconds_a_byte = seconds_ / static_cast<double>(frame_bytes_);
    silence_ = static_cast<size_t>(static_cast<double>(lost_bytes) * seconds_a_byte * rate_);
  }

  void warn_of_damage() {
    if (seconds_ < quiet_until_) return;
    context_.warn(fmt::format("the audio is damaged at {}", clock_time(seconds_)));
    quiet_until_ = seconds_ + 10;
  }

  static constexpr size_t feed_size = 16384;
  static constexpr size_t longest_frame = 2 * 1152;

  const DecoderContext& context_;
  Handle handle_ = make_handle();
  bool has_frame_ = false;  // One is found but not yet decoded.
  int rate_ = 0;
  int channels_ = 0;
  size_t silence_ = 0;  // Samples owed before that frame.
  int64_t fed_ = 0;
  std::string recent_;  // The bytes just before `fed_`.
  int64_t frame_end_ = 0;
  int64_t frame_bytes_ = 0;
  double seconds_ = 0;
  double quiet_until_ = 0;
  std::optional<double> duration_;
  bool length_is_stated_ = false;
};

}  // namespace

std::unique_ptr<Decoder> open_mp3(const DecoderContext& context) {
  if (!starts_mp3(context.bytes.peek(16384))) return nullptr;
  return std::make_unique<Mp3Decoder>(context);
}

}  // namespace harken
