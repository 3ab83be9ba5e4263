// Everything else through the ffmpeg program, which writes WAV to a pipe.
#include <fmt/core.h>

#include <charconv>
#include <chrono>
#include <cstdlib>
#include <system_error>

#include "audio/decoder.h"
#include "audio/ffmpeg_log.h"
#include "audio/joins.h"
#include "harken/error.h"
#include "harken/kernels/host.h"
#include "harken/typed.h"
#include "platform/process.h"

namespace harken {
namespace {

using namespace std::chrono_literals;

// Only formats that hold their own media. Playlists, concat lists and stream descriptions name
// other files and hosts, and ffmpeg would open those.
constexpr const char* allowed_formats =
    "aac,ac3,aiff,amr,amrnb,amrwb,ape,asf,au,avi,caf,dsf,dss,dts,dtshd,dv,eac3,flac,flv,g722,gsm,"
    "ircam,loas,matroska,mlp,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nut,ogg,oma,qcp,rm,shn,"
    "sox,tak,truehd,tta,voc,w64,wav,wtv,wv,xwma";

std::string setting(const char* name, const char* otherwise) {
  const std::string value = kernels::environment(name);
  return value.empty() ? otherwise : value;
}

// For MPEG streams and Ogg, ffmpeg starts the clock at the first stream that is in use.
bool needs_video_for_clock(Bytes& bytes) {
  bytes.seek(0);
  const std::string_view head = bytes.peek(200);
  const auto packets_at = [&](size_t first, size_t second) {
    return head.size() > second && head[first] == 'G' && head[second] == 'G';
  };
  return packets_at(0, 188) || packets_at(4, 196) || head.starts_with("OggS") ||
         head.starts_with(std::string_view("\0\0\1\xba", 4));
}

std::vector<std::string> command(const DecoderContext& context) {
  const std::u8string path = context.bytes.file().u8string();
  const std::string track = fmt::format("0:a:{}", context.track.value_or(0));
  std::vector<std::string> words{setting("HARKEN_FFMPEG", "ffmpeg")};
  const auto add = [&](std::initializer_list<std::string> more) {
    words.insert(words.end(), more);
  };
  add({"-nostdin", "-hide_banner", "-nostats", "-loglevel", "level+info"});
  add({"-protocol_whitelist", "file", "-format_whitelist", allowed_formats});
  add({"-threads", "1", "-i", "file:" + std::string(path.begin(), path.end())});
  // Silence fills a late start and any gaps, so that samples keep to the container's clock.
  add({"-map", track, "-af", fmt::format("aresample={}:async=1:first_pts=0", sample_rate)});
  add({"-map_metadata", "-1", "-c:a", "pcm_f32le", "-flush_packets", "0", "-f", "wav", "pipe:1"});
  if (needs_video_for_clock(context.bytes)) {
    add({"-map", "0:v:0?", "-map", track, "-c", "copy", "-f", "null", "-"});
  }
  return words;
}

// ffmpeg's output. While waiting for it, this follows the log and watches for a hang.
class Ffmpeg : public Bytes::Source {
 public:
  Ffmpeg(const DecoderContext& context, FfmpegLog& log, std::optional<int>& status)
      : stop_(context.stop), log_(log), status_(status) {
    const std::vector<std::string> words = command(context);
    try {
      process_.emplace(words);
    } catch (const std::system_error& error) {
      throw Error(ErrorCode::io,
                  fmt::format("it is not plain WAV, FLAC, MP3 or Ogg audio, and {} cannot be run "
                              "to read it ({}); {}, or set HARKEN_FFMPEG to its path",
                              words[0], error.code().message(), ffmpeg_advice));
    }
  }

  size_t read(std::span<std::byte> into) override {
    const auto since = std::chrono::steady_clock::now();
    // Waits are counted too, so that a machine that slept is not taken for a hang.
    for (std::chrono::duration<double> waited{};; waited += pause) {
      throw_if_stopped(&stop_);
      const auto count = process_->output().read(into, pause);
      if (count == 0) status_ = process_->wait(pause);
      read_log();
      if (count > 0 || status_) return count.value_or(0);
      if (waited > patience_ && std::chrono::steady_clock::now() - since > patience_) {
        throw Error(ErrorCode::io, fmt::format("ffmpeg gave no audio for {} s and was stopped; "
                                               "raise HARKEN_FFMPEG_TIMEOUT if the disk is slow",
                                               patience_.count()));
      }
    }
  }

 private:
  static constexpr auto pause = 20ms;

  static std::chrono::duration<double> patience() {
    const std::string typed(without_margins(setting("HARKEN_FFMPEG_TIMEOUT", "")));
    if (typed.empty()) return 60s;
    int seconds = 0;
    const char* const end = typed.data() + typed.size();
    if (std::from_chars(typed.data(), end, seconds).ptr != end || seconds < 1) {
      throw Error(ErrorCode::io, "HARKEN_FFMPEG_TIMEOUT must be whole seconds, such as 300");
    }
    return std::chrono::seconds(seconds);
  }

  void read_log() {
    char text[4096];
    for (int turn = 0; turn < 256; ++turn) {
      const auto count = process_->errors().read(std::as_writable_bytes(std::span(text)), 0ms);
      if (count.value_or(0) == 0) return;
      log_.add({text, *count});
    }
  }

  const std::atomic<bool>& stop_;
  FfmpegLog& log_;
  std::optional<int>& status_;
  std::chrono::duration<double> patience_ = patience();
  std::optional<Process> process_;
};

class FfmpegDecoder : public Decoder {
 public:
  explicit FfmpegDecoder(const DecoderContext& context)
      : context_(context),
        output_(std::make_unique<Ffmpeg>(context, log_, status_)),
        wave_(open_wave(output_context_)) {
    if (!wave_) explain_refusal();
    if (log_.tracks.size() > 1 && !context.track) {
      context.warn("track 0 was used, and --track chooses another: " + track_list());
    }
  }

  bool read(DecodedBlock& block) override {
    if (wave_->read(block)) {
      seconds_ += block.seconds();
      return true;
    }
    if (seconds_ == 0 && (status_ != 0 || !log_.first_error.empty())) explain_refusal();
    // It exits with 69 when most packets were bad, having decoded the others.
    if (status_ != 0 && status_ != 69) explain_death();
    if (!log_.first_error.empty()) {
      context_.warn(fmt::format("some of the audio is damaged (ffmpeg: {})", log_.first_error));
    }
    return false;
  }

  [[nodiscard]] std::optional<double> duration() const override { return log_.duration; }

 private:
  [[nodiscard]] std::string track_list() const {
    std::string list;
    for (size_t i = 0; i < log_.tracks.size(); ++i) {
      list += fmt::format("{}{} ({})", i > 0 ? ", " : "", i, log_.tracks[i]);
    }
    return list;
  }

  [[noreturn]] void explain_death() const {
    const int status = status_.value_or(0);
    throw Error(
        ErrorCode::io,
        fmt::format("ffmpeg {} {} at {} of the audio{}{}; check that it can play this file",
                    status < 0 ? "was killed by signal" : "failed with status", std::abs(status),
                    clock_time(seconds_), log_.first_error.empty() ? "" : ": ", log_.first_error));
  }

  [[noreturn]] void explain_refusal() const {
    if (status_.value_or(0) < 0 || log_.first_error.empty()) explain_death();
    std::string why = fmt::format(
        "it is not audio or video, or is too damaged to read (ffmpeg: {})", log_.first_error);
    const auto track = static_cast<size_t>(context_.track.value_or(0));
    if (log_.refused_format) {
      why = "it is not a recording; playlists and other files that point to media are not followed";
    } else if (log_.opened && log_.tracks.empty()) {
      why = "it has no audio track";
    } else if (log_.opened && track >= log_.tracks.size()) {
      why = fmt::format("there is no audio track {}; it has {}", track, track_list());
    }
    throw Error(ErrorCode::bad_input, why);
  }

  const DecoderContext& context_;
  FfmpegLog log_;
  std::optional<int> status_;
  double seconds_ = 0;
  Bytes output_;
  DecoderContext output_context_{output_, std::nullopt, context_.stop, context_.warn};
  std::unique_ptr<Decoder> wave_;
};

}  // namespace

std::unique_ptr<Decoder> open_ffmpeg(const DecoderContext& context) {
  context.bytes.make_seekable();
  if (is_joined_mp4(context.bytes)) {
    context.warn("only the first of several joined files is read; give each by itself");
  }
  return std::make_unique<FfmpegDecoder>(context);
}

}  // namespace harken
