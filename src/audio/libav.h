// FFmpeg's libraries, from 4.4 to 8, behind owning pointers and exceptions.
#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/opt.h>
#include <libswresample/swresample.h>
}

#include <bit>
#include <memory>
#include <utility>

#include "audio/block.h"

namespace harken::audio {

struct Release {
  void operator()(AVFormatContext* held) const { avformat_close_input(&held); }
  void operator()(AVCodecContext* held) const { avcodec_free_context(&held); }
  void operator()(AVPacket* held) const { av_packet_free(&held); }
  void operator()(AVFrame* held) const { av_frame_free(&held); }
  void operator()(SwrContext* held) const { swr_free(&held); }
  void operator()(AVIOContext* held) const { av_free(held->buffer), avio_context_free(&held); }
};
template <class Object>
using Owned = std::unique_ptr<Object, Release>;

template <class Object>
Owned<Object> own(Object* allocated) {
  return allocated != nullptr ? Owned<Object>(allocated) : throw std::bad_alloc();
}

// While this lives, the libraries print nothing from this thread. Demuxers and decoders get past
// most damage with only a message, so the errors that `speaker` would have printed are counted.
struct Complaints {
  ~Complaints() { current = outer; }
  static void hear(void* from, int level, const char* format, va_list arguments) {
    if (current == nullptr) return av_log_default_callback(from, level, format, arguments);
    current->count += static_cast<int>(from == current->speaker && level <= AV_LOG_ERROR);
  }
  static inline thread_local Complaints* current = nullptr;
  // NOLINTNEXTLINE(bugprone-throwing-static-initialization): a C function throws nothing.
  static inline const bool installed = (av_log_set_callback(hear), true);

  const void* speaker = nullptr;
  int count = 0;
  Complaints* outer = std::exchange(current, this);
};

// Of a frame, or of a codec's parameters.
AudioFormat format_of(const auto& frame) {
#if LIBAVUTIL_VERSION_INT >= AV_VERSION_INT(57, 28, 100)
  const int channels = frame.ch_layout.nb_channels;
  const uint64_t mask = av_channel_layout_subset(&frame.ch_layout, UINT64_MAX);
#else
  const int channels = frame.channels;
  const uint64_t mask = frame.channel_layout;
#endif
  const bool surround = (~mask & AV_CH_LAYOUT_SURROUND) == 0 && std::popcount(mask) == channels;
  return {frame.sample_rate, channels, surround ? 2 : -1};
}

// Makes planes of floats at `new_rate`, in as many channels.
inline Owned<SwrContext> make_converter(int sample_format, AudioFormat format, int new_rate) {
  const Complaints quiet;
  Owned<SwrContext> converter = own(swr_alloc());
  const auto set = [&](const char* name, int value) {
    av_opt_set_int(converter.get(), name, value, 0);
  };
  set("isf", sample_format), set("osf", AV_SAMPLE_FMT_FLTP), set("isr", format.rate),
      set("osr", new_rate);
  // The default's passband, and aliases 60 dB down where it has 90, for two thirds of the work.
  if (format.rate > new_rate) set("filter_size", 20), set("kaiser_beta", 6);
#if LIBAVUTIL_VERSION_INT >= AV_VERSION_INT(57, 28, 100)
  const AVChannelLayout layout{.order = AV_CHANNEL_ORDER_UNSPEC, .nb_channels = format.channels};
  for (const char* name : {"ichl", "ochl"}) av_opt_set_chlayout(converter.get(), name, &layout, 0);
#else
  set("ich", format.channels), set("och", format.channels);
#endif
  if (swr_init(converter.get()) < 0) refuse("its samples cannot be converted");
  return converter;
}

}  // namespace harken::audio
