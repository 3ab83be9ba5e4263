// The packets of one track of one recording.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "audio/extent.h"

namespace harken::audio {

class Container {
 public:
  struct Packet {
    Owned<AVPacket> data = own(av_packet_alloc());
    bool after_damage = false;
  };

  // `live` input is never waited for, and its stated length is ignored.
  Container(Bytes& bytes, Extent& its_extent, bool live)
      : extent(its_extent), bytes_(bytes), live_(live), position_(extent.start) {
    open();
    if (format_->nb_streams > 1 || growing()) survey();
  }
  Container(const Container&) = delete;

  [[nodiscard]] bool is(const char* names) const { return extent.format.is(names); }
  [[nodiscard]] const AVStream& track() const { return *format_->streams[chosen_]; }
  [[nodiscard]] uint64_t position() const { return extent.start + avio_tell(io_.get()); }
  [[nodiscard]] std::vector<const AVStream*> tracks() const {
    std::vector<const AVStream*> all(format_->streams, format_->streams + format_->nb_streams);
    return std::erase_if(all, std::not_fn(is_audio)), all;
  }

  // Gives the first timestamp of the picture and the other tracks.
  std::optional<double> choose(int track) {
    earliest_.erase(chosen_ = tracks().at(track)->index);
    std::optional<double> origin;
    for (const auto& [index, stamp] : earliest_) {
      format_->streams[index]->discard = AVDISCARD_ALL;
      origin = std::min(origin.value_or(stamp), stamp);
    }
    return origin;
  }

  // False at the end. Where a broadcast's track stops and another begins, this follows it.
  bool read(Packet& packet) {
    for (std::deque<Packet> others;; chosen_ = others[0].data->stream_index, queue_.swap(others)) {
      while (!queue_.empty() || (others.size() < 400 && pull(packet))) {  // Some ten seconds.
        if (!queue_.empty()) packet = std::move(queue_.front()), queue_.pop_front();
        AVStream* stream = format_->streams[packet.data->stream_index];
        if (stream->index == chosen_) return true;
        if (!is_audio(stream) || !is("mpegts,mpeg,flv")) stream->discard = AVDISCARD_ALL;
        if (stream->discard != AVDISCARD_ALL) others.push_back(std::exchange(packet, {}));
      }
      if (others.size() < 40) return false;
    }
  }

  [[nodiscard]] std::optional<double> stated_length() const {
    const bool alone = format_->nb_streams == 1;
    if (is("avi") && !extent.sized) return std::nullopt;  // It was written to a pipe.
    if (track().duration > 0 && (alone || is("mov,flac,avi,mxf")))
      return seconds(track().duration, track());
    return alone && format_->duration > 0 ? std::optional(1e-6 * format_->duration) : std::nullopt;
  }
  static double seconds(int64_t ticks, const AVStream& stream) {
    return av_q2d(stream.time_base) * ticks;
  }

  Extent& extent;
  bool complained = false;  // Since the last packet of audio.

 private:
  static constexpr int io_size = 1 << 15, most_failures = 10000;
  static bool is_audio(const AVStream* one) {
    return one->codecpar->codec_type == AVMEDIA_TYPE_AUDIO;
  }
  [[nodiscard]] bool growing() const {
    return is("mpegts") || (format_->ctx_flags & AVFMTCTX_NOHEADER) != 0;
  }

  static int fill(void* opaque, uint8_t* into, int room) try {
    Container& self = *static_cast<Container*>(opaque);
    uint64_t& from = self.position_;
    if (from >= self.extent.end && self.extent.next == UINT64_MAX && !self.live_)
      self.extent.measure();
    const uint64_t end = self.live_ ? UINT64_MAX : std::max(from, self.extent.end);
    const size_t count = self.bytes_.at_least(from, 1).copy(reinterpret_cast<char*>(into),
                                                            std::min<uint64_t>(room, end - from));
    for (const auto& [at, byte] : self.extent.mended) {
      if (at - from < count) into[at - from] = byte;
    }
    from += count;
    return count > 0 ? static_cast<int>(count) : AVERROR_EOF;
  } catch (...) {
    static_cast<Container*>(opaque)->failure_ = std::current_exception();  // Not through C.
    return AVERROR_EXIT;
  }

  static int64_t seek(void* opaque, int64_t offset, int whence) {
    Container& self = *static_cast<Container*>(opaque);
    const uint64_t start = self.extent.start;
    if (whence == AVSEEK_SIZE) return self.io_->seekable != 0 ? self.extent.end - start : 0;
    return whence == SEEK_SET && offset >= 0 ? (self.position_ = start + offset, offset) : -1;
  }

  void open() {
    auto* buffer = static_cast<uint8_t*>(av_malloc(io_size));
    io_ = own(avio_alloc_context(buffer, io_size, 0, this, fill, nullptr, seek));
    io_->seekable = bytes_.size ? AVIO_SEEKABLE_NORMAL : 0;
    AVFormatContext* format = own(avformat_alloc_context()).release();
    const Complaints complaints{format};
    format->pb = io_.get();
    format->io_open = [](auto...) { return AVERROR(EPERM); };
    // The AAC parser would hide lost bytes.
    if (is("aac")) format->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;

    AVDictionary* options = nullptr;
    av_dict_set(&options, "format_whitelist", allowed_formats, 0);
    if (is("wav")) av_dict_set(&options, "ignore_length", "1", 0);
    if (is("mulaw,alaw")) av_dict_set(&options, "sample_rate", "8000", 0);
    avformat_open_input(&format, "", const_cast<AVInputFormat*>(extent.format.demuxer), &options);
    av_dict_free(&options), format_.reset(format);
    if (failure_) std::rethrow_exception(failure_);
    if (!format_) extent.format.refuse_as_unreadable();
    complained = is("ogg") && complaints.count > 0;  // It has read the first page of audio too.
  }

  bool pull(Packet& packet) {
    AVPacket* const data = packet.data.get();
    // The demuxer would hold back the start of a plain WAV, to search it for other codecs.
    const bool plain =
        is("wav") && format_->streams[0]->codecpar->codec_id == AV_CODEC_ID_PCM_S16LE;
    const int frame = plain ? std::clamp(format_->streams[0]->codecpar->block_align, 2, 128) : 0;
    for (int failures = 0; failures < most_failures; ++failures) {
      bytes_.check(), av_packet_unref(data);
      const Complaints complaints{format_.get()};
      const int status =
          plain ? av_get_packet(io_.get(), data, frame * (live_ ? 512 : 2 * io_size / frame))
                : av_read_frame(format_.get(), data);
      if (failure_) std::rethrow_exception(failure_);
      // Some demuxers end with an error, and one has more to give after an error at the end.
      const bool ended =
          status == AVERROR_EOF || (status < 0 && io_->eof_reached != 0 && !is("mov"));
      complained |= complaints.count > 0 || (status < 0 && !ended && status != AVERROR(EAGAIN));
      if (ended) break;
      if (status < 0) continue;
      if (extent.has_samples()) data->flags &= ~AV_PKT_FLAG_CORRUPT;  // The last is only short.
      packet.after_damage =
          is_audio(format_->streams[data->stream_index]) && std::exchange(complained, false);
      return true;
    }
    return false;
  }

  // Finds the tracks and where each starts, without avformat_find_stream_info, which decodes video.
  void survey() {
    int64_t room = live_ ? 1 : 8 << 20;  // In bytes, and for at most 256 packets.
    for (Packet packet; room > 0 && (growing() || !tracks().empty()) && pull(packet);) {
      const AVPacket& data = *packet.data;
      const AVStream* stream = format_->streams[data.stream_index];
      const int64_t ticks = data.pts != AV_NOPTS_VALUE ? data.pts : data.dts;
      const bool plays = is_audio(stream) || stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO;
      if (plays && ticks != AV_NOPTS_VALUE && (data.flags & AV_PKT_FLAG_DISCARD) == 0) {
        double& earliest = earliest_.try_emplace(stream->index, INFINITY).first->second;
        earliest = std::min(earliest, seconds(ticks, *stream));
      }
      if (is_audio(stream))
        room -= std::max(data.size, 1 << 15), queue_.push_back(std::exchange(packet, {}));
    }
  }

  Bytes& bytes_;
  bool live_;
  uint64_t position_;
  std::exception_ptr failure_;
  Owned<AVIOContext> io_;
  Owned<AVFormatContext> format_;
  int chosen_ = -1;
  std::map<int, double> earliest_;  // By stream.
  std::deque<Packet> queue_;
};

}  // namespace harken::audio
