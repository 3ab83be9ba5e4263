// Reads the recordings in an input one after another, however many were joined into it.
#pragma once

#include "audio/reader.h"
#include "audio/track_decoder.h"
#include "audio/tracks.h"

namespace harken {

class AudioDecoder {
 public:
  // `name` is the file's, if it has one. The rest outlive the decoder.
  AudioDecoder(Bytes& bytes, const std::string& name, const ReadOptions& options, Clock& clock)
      : bytes_(bytes),
        options_(options),
        clock_(clock),
        next_(skip_tags(bytes, 0)),
        format_(choose_format(bytes, next_, name)) {}

  // False at the end.
  bool read(DecodedBlock& block) {
    block.rate = 0;
    for (bytes_.progress(); !clock_.take(block);) try {
        if (!track_ && bytes_.at(next_, 1).empty()) break;
        if (!track_) open();
        if (!track_->advance()) close();
        if (!track_) next_ = skip_tags(bytes_, next_);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::bad_input) throw;
        pass_over(error.what());
      }
    if (!failure.empty() && clock_.now() == 0) refuse("{}", failure);
    return block.rate > 0;
  }

  // Only an estimate.
  [[nodiscard]] std::optional<double> duration() const {
    const double now = clock_.now(),
                 left = track_ ? container_->stated_length().value_or(0) - clock_.elapsed() : 0;
    if (left > 0 || (!track_ && next_ >= bytes_.size)) return now + left;
    if (!bytes_.size || !track_) return std::nullopt;
    return now * std::max(1.0, 1.0 * *bytes_.size / container_->position());
  }

  std::string failure;  // Why the first recording to be passed over was.

 private:
  void open() {
    start_ = next_;
    const Format format =
        format_.demuxer != nullptr ? std::exchange(format_, {}) : choose_format(bytes_, next_, "");
    if (!clock_.live && !format.is("wav,mp3,aac,ac3,eac3")) bytes_.make_seekable();
    next_ = extent_.emplace(bytes_, next_, format).next;
    container_.emplace(bytes_, *extent_, clock_.live);
    track_.emplace(bytes_, *container_, choose_track(), clock_);
  }

  int choose_track() {
    const std::vector<const AVStream*> tracks = container_->tracks();
    if (tracks.empty()) refuse("it has no audio track");
    if (options_.track >= std::ssize(tracks)) {
      refuse("there is no audio track {}; it has {}", *options_.track,
             tracks.size() > 1 ? list_tracks(tracks) : "only track 0");
    }
    if (options_.track || tracks.size() == 1) return options_.track.value_or(0);
    std::vector<int> order(tracks.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {},
                             [&](int i) { return rank_of(tracks[i], options_.language); });
    const auto audible =
        std::ranges::find_if(order, [&](int i) { return clock_.live || has_sound(i); });
    const int chosen = audible != order.end() ? *audible : order.front();
    warn("track {} was used, and --track chooses another: {}", chosen, list_tracks(tracks));
    return chosen;
  }

  bool has_sound(int track) try {
    const auto audible = [](float sample) { return std::abs(sample) > 0.001F; };  // -60 dB.
    Container container(bytes_, *extent_, false);
    Clock clock;
    clock.live = true;
    TrackDecoder decoder(bytes_, container, track, clock);
    for (DecodedBlock block; clock.take(block) || decoder.advance(); block.samples.clear()) {
      for (const std::vector<float>& channel : block.samples) {
        if (std::ranges::any_of(channel, audible)) return true;
      }
    }
    return false;
  } catch (const Error& error) {
    return error.code() == ErrorCode::bad_input ? false : throw error;
  }

  void close() {
    const std::optional<double> stated = container_->stated_length();
    const std::optional<uint64_t> trouble = track_->trouble();
    const uint64_t rest = trouble ? *trouble : skip_tags(bytes_, container_->position());
    if (extent_->next == UINT64_MAX && extent_->end != UINT64_MAX) extent_->measure();
    clock_.end(stated), next_ = extent_->next;
    // Stated lengths may count a codec's padding. Those of plain samples are checked in bytes.
    const double missing = stated.value_or(-1) - clock_.elapsed();
    const bool is_short = missing > 0.3 && (extent_->cut_short || !extent_->has_samples());
    if (!track_->gave_audio() && (trouble || is_short)) extent_->format.refuse_as_unreadable();
    const bool only_tags = extent_->format.is("flac") && std::abs(missing) < 0.01;
    const std::string now = clock_time(clock_.now());
    if (is_short) {
      warn("the file is cut short: it ends at {} of {}", now, clock_time(clock_.now() + missing));
    } else if (extent_->cut_short || extent_->stray || (trouble && !only_tags)) {
      warn("the file is damaged or cut short at {}", now);
    }
    if (extent_->overlong) warn("the header's length is wrong, so the file was read to its end");
    // Where the demuxer or the codec gave up early, what is left may open by itself.
    retrying_ = track_->gave_audio() && rest + 4 * most_padding < extent_->end &&
                !extent_->format.is("mov") && guess_format(bytes_, rest).score >= 25 &&
                ++retries_ <= 8;
    if (retrying_) next_ = rest;
    track_.reset(), container_.reset(), extent_.reset();
  }

  void pass_over(const std::string& reason) {
    if (!std::exchange(retrying_, false)) {
      if (failure.empty()) failure = reason;
      warn("a recording joined on at {} was passed over: {}", clock_time(clock_.now()), reason);
    }
    clock_.end({});
    next_ = skip_tags(bytes_, container_ ? extent_->next : search(bytes_, start_ + 1, signatures));
    track_.reset(), container_.reset(), extent_.reset();
  }

  template <class... Values>
  void warn(fmt::format_string<Values...> text, Values&&... values) {
    clock_.warnings.push_back(fmt::format(text, std::forward<Values>(values)...));
  }

  Bytes& bytes_;
  const ReadOptions& options_;
  Clock& clock_;
  uint64_t start_ = 0, next_;
  Format format_;  // Of the first recording, which may be known only by its name.
  std::optional<Extent> extent_;
  std::optional<Container> container_;
  std::optional<TrackDecoder> track_;
  int retries_ = 0;
  bool retrying_ = false;
};

}  // namespace harken
