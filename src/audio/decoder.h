// Reads the recordings in an input one after another, however many were joined into it.
#pragma once

#include "audio/helpers.h"
#include "audio/reader.h"
#include "audio/track_decoder.h"
#include "audio/tracks.h"
#include "base/messages.h"

namespace harken::audio {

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
        if (!track_->advance(options_.helpers.value_or(Helpers::count()))) close();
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
    const double now = clock_.now(), left = track_ ? container_->stated_length().value_or(0) -
                                                         clock_.elapsed() - track_->skipped_start
                                                   : 0;
    if (left > 0 || (!track_ && next_ >= bytes_.size)) return now + left;
    if (!bytes_.size || !track_) return std::nullopt;
    return now * std::max(1.0, 1.0 * *bytes_.size / track_->position());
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
    std::ranges::sort(order, {},
                      [&](int i) { return std::pair(rank_of(tracks[i], options_.language), i); });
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
    if (extent_->next == UINT64_MAX && extent_->end != UINT64_MAX) extent_->measure();
    const std::optional<double> stated = container_->stated_length();
    clock_.end(stated);
    // Stated lengths may count a codec's padding, or the time before the first timestamp. Those of
    // plain samples are checked in bytes.
    const double missing = stated.value_or(-1) - clock_.elapsed();
    const bool is_short =
        missing - track_->skipped_start > 0.3 && (extent_->cut_short || !extent_->has_samples());
    const bool only_tags = extent_->format.is("flac") && std::abs(missing) < 0.01 &&
                           extent_->end < track_->sound_end() + (1 << 16);
    const bool troubled = track_->ends_in_trouble() && !only_tags;
    if (!track_->gave_audio() && (troubled || is_short)) extent_->format.refuse_as_unreadable();
    const std::optional<uint64_t> rest = find_rest();
    next_ = rest.value_or(extent_->next), retrying_ = rest.has_value();

    const bool explained = rest && guess_format(bytes_, *rest).score > 50;
    const double now = clock_.now();
    if (extent_->bad_start)
      warn("the file is damaged at {}, so times may be early",
           base::time_text(now - clock_.elapsed()));
    if (is_short && extent_->format.is("avi") && !extent_->cut_short) {
      warn("{:.1f} s are lost somewhere from {} to {}, so times may be early", missing,
           base::time_text(now - clock_.elapsed()), base::time_text(now));
    } else if (is_short) {
      warn("the file is cut short: it ends at {} of {}", base::time_text(now),
           base::time_text(now + missing));
    } else if (extent_->cut_short || (!explained && (extent_->stray || troubled))) {
      warn("the file is damaged or cut short at {}", base::time_text(now));
    }
    if (extent_->overlong) warn("the header's length is wrong, so the file was read to its end");
    track_.reset(), container_.reset(), extent_.reset();
  }

  // Bytes that the demuxer or the codec made nothing of may be a recording with no signature. It
  // starts right after the last sound packet, or else wherever its kind is first recognised.
  std::optional<uint64_t> find_rest() {
    constexpr uint64_t window = 4 * most_padding;
    const bool troubled = track_->ends_in_trouble();
    uint64_t rest = skip_tags(
        bytes_, troubled || extent_->stray ? track_->sound_end() : container_->position());
    if (!track_->gave_audio() || rest + window >= extent_->end || retries_ >= 8) return {};
    const Format first = extent_->format.is("mov") ? Format() : guess_format(bytes_, rest);
    const Format last =
        bytes_.size ? guess_format(bytes_, std::min(*bytes_.size, extent_->end) - window, window)
                    : first;
    if (last.score >= 25 && last.demuxer != extent_->format.demuxer &&
        (troubled || extent_->stray)) {
      while (guess_format(bytes_, rest, window / 2).demuxer != last.demuxer &&
             rest + window < extent_->end)
        rest += 512;
    } else if (first.score < 25) {
      return {};
    }
    return ++retries_, rest;
  }

  void pass_over(const std::string& reason) {
    const std::string now = base::time_text(clock_.now());
    if (std::exchange(retrying_, false)) {
      warn("the file is damaged or cut short at {}", now);
    } else if (container_ || !extent_ || !extent_->is_empty()) {
      if (failure.empty()) failure = reason;
      warn("a recording joined on at {} was passed over: {}", now, reason);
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

}  // namespace harken::audio
