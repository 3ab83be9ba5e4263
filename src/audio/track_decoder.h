// Decodes one track of one recording onto the clock, and goes on after any damage.
#pragma once

#include "audio/clock.h"
#include "audio/lookahead.h"

namespace harken::audio {

class TrackDecoder {
 public:
  TrackDecoder(Bytes& bytes, Container& container, int track, Clock& clock)
      : bytes_(bytes), container_(container), clock_(clock), origin_(container.choose(track)) {
    clock.begin(origin_);
  }

  // By a packet or a frame, while so many other threads may decode ahead. False at the end.
  bool advance(int helpers = 0) {
    const Complaints complaints{codec_.get()};
    int status = ahead_.take(*frame_) ? 0
                 : codec_             ? avcodec_receive_frame(codec_.get(), frame_.get())
                                      : AVERROR(EAGAIN);
    if (status == 0) ahead_.note(*frame_);
    // Terminators fill up a last packet of Speex, and the decoder takes them for a bad frame.
    if (status == AVERROR_INVALIDDATA && id_ == AV_CODEC_ID_SPEEX && current_.seconds > 0)
      return true;
    if (status == AVERROR_EOF && !unsent_) return false;
    if (status == AVERROR(EAGAIN) || status == AVERROR_EOF)
      status = feed(helpers);
    else if (status == 0 && !muted_ && frame_->nb_samples > 0)
      deliver(flawed_ |= complaints.count > 0);
    if (complaints.count > 0 || (status < 0 && status != AVERROR_EOF)) flawed_ = troubled_ = true;
    return status != AVERROR_EOF;
  }

  [[nodiscard]] bool gave_audio() const { return format_.rate > 0; }
  [[nodiscard]] uint64_t position() const {
    return ahead_.active() ? std::max<uint64_t>(current_.end, 1) : container_.position();
  }
  // Where the last packet that was decoded well ends, and whether more than tags failed after it.
  [[nodiscard]] uint64_t sound_end() const { return sound_.end; }
  bool ends_in_trouble() {
    const uint64_t after = skip_tags(bytes_, sound_.end);
    const bool only_tags =
        after > sound_.end && (after >= container_.extent.end || bytes_.at(after, 1).empty());
    const bool unread =
        unstamped_ && after + most_padding < std::min(container_.position(), container_.extent.end);
    return (troubled_ || container_.complained || unread) && !only_tags &&
           (unstamped_ || !container_.extent.has_samples());
  }

  double skipped_start = 0;  // The timestamp that became time zero.

 private:
  static constexpr double settling = 0.25;    // What a codec may need after a start in mid-stream.
  static constexpr double least_shared = 10;  // Seconds that are decoded without help.

  int feed(int helpers) {
    if (!flawed_ && current_.seconds > 0) {
      sound_ = current_, sound_bytes_ += packet_.data->size, sound_seconds_ += current_.seconds;
    }
    current_.seconds = 0;
    const bool long_enough = helpers > 0 && !clock_.live && bytes_.size &&
                             sound_seconds_ > least_shared && clock_.now() > clock_.wanted_from;
    const bool ended =
        !std::exchange(unsent_, false) && !ahead_.read(packet_, codec_, long_enough ? helpers : 0);
    const AVCodecID id = container_.track().codecpar->codec_id;
    const bool changed = &container_.track() != track_ || id != id_;
    if (codec_ && (ended || changed) && !std::exchange(drained_, true)) {
      return unsent_ = !ended, avcodec_send_packet(codec_.get(), nullptr);
    }
    if (ended) return AVERROR_EOF;
    if (changed) renew_codec(id);

    const AVPacket& packet = *packet_.data;
    const uint64_t position = container_.extent.start + packet.pos;
    // Packets that share a block have its position, or none.
    if (packet.pos >= 0 && position != current_.start) current_.start = current_.end = position;
    current_.end += packet.size;
    if (packet.size == 0) return 0;
    // Telephones send next to nothing in a pause, which the AMR decoders would call an error.
    if ((id == AV_CODEC_ID_AMR_NB || id == AV_CODEC_ID_AMR_WB) && packet.size <= 7) {
      const AudioFormat format{id == AV_CODEC_ID_AMR_NB ? 8000 : 16000, 1};
      Channels& channels =
          clock_.add(stamp_of(packet.pts), format, current_.seconds = 0.02, false).samples;
      channels.resize(1);
      channels[0].resize(channels[0].size() + format.rate / 50);
      bytes_.progress();
      return 0;
    }
    // These parsers put lost bytes in with a frame, and their decoders pass them without a word.
    const bool junk = id == AV_CODEC_ID_MP3 ? packet.data[0] != 0xff
                                            : container_.is("ac3,eac3") &&
                                                  (packet.data[0] == 0 || packet.size > 4096);
    flawed_ = (packet.flags & AV_PKT_FLAG_CORRUPT) != 0 || (unstamped_ && junk);
    troubled_ |= flawed_ || packet_.after_damage;
    return is_only_counted(packet) || ahead_.decoded() ? 0
                                                       : avcodec_send_packet(codec_.get(), &packet);
  }

  void renew_codec(AVCodecID id) {
    track_ = &container_.track(), id_ = id, drained_ = false;
    if (codec_ = open_codec(*track_); codec_) return;
    const AudioFormat stated = format_of(*track_->codecpar);
    if (stated.rate > 0 && stated.channels > 0) stated.check();
    refuse("its audio ({}) cannot be decoded; convert it to WAV or FLAC", avcodec_get_name(id));
  }

  // Before the audio that is wanted, a packet that states its exact length only passes the time.
  // The last few are decoded all the same, to settle the codec.
  bool is_only_counted(const AVPacket& packet) {
    // In Ogg Vorbis only the end of a packet is exact.
    const double end = Container::seconds(av_sat_add64(packet.pts, packet.duration), *track_);
    const double seconds = end - std::exchange(last_end_, end);
    const double early = clock_.wanted_from > 0 ? clock_.wanted_from - clock_.now() - seconds : 0;
    muted_ = early > settling && sound_seconds_ > settling && seconds > 0 &&
             std::abs(seconds - Container::seconds(packet.duration, *track_)) < 0.05 &&
             !unstamped_ && !troubled_ && packet.side_data_elems == 0 &&
             track_->time_base.den % format_.rate == 0;
    if (!muted_) return false;
    clock_.add(stamp_of(packet.pts), format_, current_.seconds = seconds, false, false),
        bytes_.progress();
    return early > 4 * settling;
  }

  std::optional<double> stamp_of(int64_t ticks) {
    if (ticks == AV_NOPTS_VALUE || ticks == std::exchange(last_ticks_, ticks)) return {};
    return Container::seconds(ticks, *track_);
  }

  // Bytes that were lost since the last sound packet count as audio at the mean bit rate.
  double stamp_by_position(double seconds) {
    const uint64_t from = current_.start > sound_.end ? skip_tags(bytes_, sound_.end) : sound_.end;
    const uint64_t lost = current_.start - std::min(from, current_.start);
    // A tag, or the start of a stream that was cut out of a longer one, is no damage.
    troubled_ = from != sound_.end || sound_seconds_ < settling ? lost > most_padding
                                                                : troubled_ || lost > 1;
    const double pace = (sound_seconds_ + seconds) / (sound_bytes_ + packet_.data->size);
    return current_.stamp = sound_.stamp + sound_.seconds + (troubled_ ? pace * lost : 0);
  }

  void deliver(bool flawed) {
    const bool first = !gave_audio();
    if (const AudioFormat format = format_of(*frame_);
        format != format_ || frame_->format != sample_format_) {
      format.check();
      converter_ = make_converter(sample_format_ = frame_->format, format_ = format, format.rate);
    }
    const int frames = frame_->nb_samples;
    const double seconds = 1.0 * frames / format_.rate;
    std::optional<double> stamp = unstamped_ ? std::nullopt : stamp_of(frame_->pts);
    if (unstamped_ && !flawed && current_.seconds == 0) stamp = stamp_by_position(seconds);
    if (sound_seconds_ < settling && container_.is("mpegts,mpeg")) troubled_ = false;  // Likewise.
    if (first && !flawed && stamp && stamp < 0.1 && !unstamped_)
      troubled_ = false;  // None is lost.
    const bool damaged = (stamp || !unstamped_) && std::exchange(troubled_, false);
    // The first timestamp that survived is not the start, unless this was part of a long stream.
    if (first) skipped_start = damaged && stamp < 600 ? 0 : std::max(0.0, stamp.value_or(0));
    if (first && damaged && !origin_ && stamp < 600) clock_.begin(0);
    Channels& channels = clock_.add(stamp, format_, seconds, damaged).samples;
    channels.resize(format_.channels);
    const bool as_wanted = sample_format_ == AV_SAMPLE_FMT_FLTP;
    uint8_t *planes[max_channels], **source = frame_->extended_data;
    for (size_t i = 0; i < channels.size(); ++i) {
      std::vector<float>& channel = channels[i];
      if (channel.empty()) channel.reserve(DecodedBlock::usual_size / channels.size() + 4608);
      const auto* floats = reinterpret_cast<const float*>(source[as_wanted ? i : 0]);
      const auto added = as_wanted ? channel.insert(channel.end(), floats, floats + frames)
                                   : channel.insert(channel.end(), frames, 0);
      planes[i] = reinterpret_cast<uint8_t*>(&*added);
    }
    if (!as_wanted)
      swr_convert(converter_.get(), planes, frames, const_cast<const uint8_t**>(source), frames);
    current_.seconds += seconds, bytes_.progress();
  }

  Bytes& bytes_;
  Container& container_;
  Clock& clock_;
  std::optional<double> origin_;
  // A bare stream of frames, whose timestamps only count those that were found.
  bool unstamped_ =
      container_.is("mp3,aac,ac3,eac3,loas,dts") ||
      (container_.is("wav") && container_.track().codecpar->codec_id == AV_CODEC_ID_MP3);
  const AVStream* track_ = nullptr;
  AVCodecID id_ = AV_CODEC_ID_NONE;
  Owned<AVCodecContext> codec_;
  Lookahead ahead_{container_};
  Container::Packet packet_;
  Owned<AVFrame> frame_ = own(av_frame_alloc());
  Owned<SwrContext> converter_;
  AudioFormat format_;
  int64_t sample_format_ = -1, last_ticks_ = AV_NOPTS_VALUE;
  struct {
    uint64_t start = 0, end = 0;  // In the input.
    double stamp = 0, seconds = 0;
  } current_, sound_{.end = container_.extent.start};  // This packet, and the last sound one.
  double sound_bytes_ = 0, sound_seconds_ = 0, last_end_ = 0;
  bool unsent_ = false, drained_ = false, muted_ = false;
  bool flawed_ = false, troubled_ = false;  // This packet is; the clock has yet to hear of one.
};

}  // namespace harken::audio
