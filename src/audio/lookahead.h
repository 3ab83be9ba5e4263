// Decodes one track on several threads, and gives just the frames that a single pass gives.
//
// Packets are read ahead in runs. A helper decodes each run with a codec of its own, which it first
// settles on the last packets of the run before. Its work is used only if it met no damage, and if
// the last frame of that settling equals the real one to the last bit. Its codec then becomes the
// track's. Any other run is passed on as bare packets, for the track's codec to decode as usual.
#pragma once

#include <cstring>
#include <string_view>

#include "audio/container.h"
#include "base/crew.h"

namespace harken::audio {

// FFmpeg 7.1 doubles the frame size that it finds in a wideband Speex header. Without the header it
// takes the mode from the rate, and gets the size right. Returns whether the rate now names the
// mode.
inline bool replace_speex_header(AVCodecContext& codec) {
  constexpr size_t header_bytes = 80, mode_at = 40;
  const std::string_view extra(reinterpret_cast<const char*>(codec.extradata),
                               codec.extradata_size);
  const size_t start = extra.find("Speex   ");
  if (start == extra.npos || extra.size() - start < header_bytes) return false;
  const uint8_t mode = codec.extradata[start + mode_at];
  if (mode > 2) return false;
  codec.sample_rate = 8000 << mode;
  av_freep(static_cast<void*>(&codec.extradata));
  codec.extradata_size = 0;
  return true;
}

// Null where the track cannot be decoded.
inline Owned<AVCodecContext> open_codec(const AVStream& track) {
  const AVCodecID id = track.codecpar->codec_id;
  const AVCodec* kind = avcodec_find_decoder(id);
  Owned<AVCodecContext> codec = own(avcodec_alloc_context3(kind));
  avcodec_parameters_to_context(codec.get(), track.codecpar);
  codec->pkt_timebase = track.time_base, codec->max_samples = 1 << 24;
  // Some MP3 encoders wrote wrong checksums.
  if (id != AV_CODEC_ID_MP3 && id != AV_CODEC_ID_MP2) codec->err_recognition = AV_EF_CRCCHECK;
  const bool rate_names_mode = id == AV_CODEC_ID_SPEEX && replace_speex_header(*codec);
  if (kind == nullptr || avcodec_open2(codec.get(), kind, nullptr) != 0) return {};
  if (rate_names_mode) codec->sample_rate = track.codecpar->sample_rate;
  return codec;
}

class Lookahead {
 public:
  explicit Lookahead(Container& container) : container_(container) {}

  // As Container::read. It may replace `codec`, which must have given all its frames.
  bool read(Container::Packet& packet, Owned<AVCodecContext>& codec, int helpers) {
    if (next_ == run_.packets.size()) {
      // The track of a broadcast may change, and then its codec with it.
      const bool suits = settling() > 0 && !container_.is("mpegts,mpeg,flv") && frame_samples_ > 0;
      while (suits && !ended_ && helpers > 0 && std::ssize(runs_) <= helpers) read_run(helpers);
      if (runs_.empty()) {
        run_ = {}, next_ = 0, tail_.clear();
        return !ended_ && container_.read(packet);
      }
      begin_run(codec);
    }
    packet = std::move(run_.packets[next_++]);
    return true;
  }

  // Whether the last packet has been decoded already, so that `take` gives its frames.
  [[nodiscard]] bool decoded() const { return !run_.frames.empty(); }
  bool take(AVFrame& frame) {
    if (!decoded() || run_.frames.front().first >= next_) return false;
    av_frame_unref(&frame), av_frame_move_ref(&frame, run_.frames.front().second.get());
    return run_.frames.pop_front(), true;
  }

  // To be shown each frame of the track, wherever it was decoded.
  void note(const AVFrame& frame) {
    frame_samples_ = std::max(frame_samples_, samples_in(frame));
    if (next_ > 0 && next_ == run_.packets.size()) last_ = own(av_frame_clone(&frame));
  }

  [[nodiscard]] bool active() const { return next_ > 0; }

 private:
  // A run decodes to about 4 MB. A helper gives up on one that proves far larger.
  static constexpr int64_t run_samples = 1 << 20, most_run_samples = 4 * run_samples;
  static constexpr int64_t most_run_bytes = 4 << 20, most_run_packets = 2000;

  using Packets = std::vector<Owned<AVPacket>>;
  // Each with the number of its packet.
  using Frames = std::deque<std::pair<size_t, Owned<AVFrame>>>;
  struct Attempt {
    Owned<AVCodecContext> codec;
    Owned<AVFrame> settled;
    Frames frames;
  };
  struct Run {
    std::vector<Container::Packet> packets;
    std::future<Attempt> attempt;
    Frames frames;
  };

  static int64_t samples_in(const AVFrame& frame) {
    return int64_t{frame.nb_samples} * format_of(frame).channels;
  }

  // How many packets bring a fresh codec to the state of one that heard everything. Zero where none
  // do, as in AAC, whose noise comes from one long random sequence, and where decoding is no work.
  [[nodiscard]] size_t settling() const {
    switch (container_.track().codecpar->codec_id) {
      case AV_CODEC_ID_FLAC:
      case AV_CODEC_ID_ALAC:
        return 1;
      case AV_CODEC_ID_VORBIS:
      case AV_CODEC_ID_MP2:
        return 4;
      case AV_CODEC_ID_MP3:
        return 24;
      case AV_CODEC_ID_OPUS:
        return 100;
      default:
        return 0;
    }
  }

  void read_run(int helpers) {
    Run run;
    Packets copies = std::exchange(tail_, {});
    const size_t first = copies.size();
    const size_t wanted = std::clamp<int64_t>(run_samples / frame_samples_, 1, most_run_packets);
    for (int64_t bytes = 0; run.packets.size() < wanted && bytes < most_run_bytes;) {
      Container::Packet packet;
      ended_ = !container_.read(packet);
      if (ended_) break;
      bytes += packet.data->size;
      copies.push_back(own(av_packet_clone(packet.data.get())));
      run.packets.push_back(std::move(packet));
    }
    if (run.packets.empty()) return;
    for (const auto& packet : std::span(copies).last(std::min(copies.size(), settling())))
      tail_.push_back(own(av_packet_clone(packet.get())));
    if (first > 0) {
      run.attempt = crew_.start(helpers, [codec = open_codec(container_.track()), first,
                                          packets = std::move(copies)]() mutable {
        return decode(std::move(codec), std::exchange(packets, {}), first);
      });
    }
    runs_.push_back(std::move(run));
  }

  // The packets before `first` settle the codec. The attempt is empty after any trouble.
  static Attempt decode(Owned<AVCodecContext> codec, const Packets& packets, size_t first) {
    Attempt attempt;
    int64_t samples = 0;
    for (size_t i = 0; codec && i < packets.size(); ++i) {
      const Complaints complaints{codec.get()};
      int status = packets[i]->size > 0 ? avcodec_send_packet(codec.get(), packets[i].get()) : -1;
      while (status == 0 && samples < most_run_samples) {
        Owned<AVFrame> frame = own(av_frame_alloc());
        if (status = avcodec_receive_frame(codec.get(), frame.get()); status != 0) break;
        samples += samples_in(*frame);
        if (i + 1 == first) attempt.settled = std::move(frame);
        if (i >= first) attempt.frames.emplace_back(i - first, std::move(frame));
      }
      if (i + 1 >= first && (status != AVERROR(EAGAIN) || complaints.count > 0)) return {};
    }
    attempt.codec = std::move(codec);
    return attempt;
  }

  void begin_run(Owned<AVCodecContext>& codec) {
    run_ = std::move(runs_.front()), next_ = 0;
    runs_.pop_front();
    const Owned<AVFrame> last = std::move(last_);
    if (!run_.attempt.valid()) return;
    Attempt attempt = run_.attempt.get();
    if (!attempt.settled || !last || !agree(*attempt.settled, *last)) return;
    codec = std::move(attempt.codec), run_.frames = std::move(attempt.frames);
    run_.frames.emplace_back(SIZE_MAX, nullptr);  // It stays, as a sign that the run is decoded.
  }

  // Equal silence shows nothing of the state of a codec that has one.
  [[nodiscard]] bool agree(const AVFrame& a, const AVFrame& b) const {
    const AudioFormat format = format_of(a);
    if (format != format_of(b) || a.format != b.format || a.nb_samples != b.nb_samples)
      return false;
    const auto type = static_cast<AVSampleFormat>(a.format);
    const int planes = av_sample_fmt_is_planar(type) != 0 ? format.channels : 1;
    const size_t bytes = samples_in(a) / planes * av_get_bytes_per_sample(type);
    bool telling = settling() == 1;
    for (int plane = 0; plane < planes; ++plane) {
      const std::span<const uint8_t> own(a.extended_data[plane], bytes);
      if (std::memcmp(own.data(), b.extended_data[plane], bytes) != 0) return false;
      telling |= std::ranges::any_of(own, [](uint8_t byte) { return (byte & 0x7f) != 0; });
    }
    return telling;
  }

  Container& container_;
  Run run_;  // The one whose packets are being passed on, up to `next_`.
  size_t next_ = 0;
  std::deque<Run> runs_;
  Packets tail_;         // The last packets that were read.
  Owned<AVFrame> last_;  // The real last frame of `run_`.
  int64_t frame_samples_ = 0;
  bool ended_ = false;
  base::Crew crew_;
};

}  // namespace harken::audio
