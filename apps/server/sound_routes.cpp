#include "server/sound_routes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/files.h"
#include "harken/audio_stream.h"
#include "server/job.h"
#include "server/set_option.h"

namespace harken::server {
namespace {

using Take = std::function<void(std::span<const float>)>;

constexpr int samples_per_peak = sample_rate / 100;
constexpr uint32_t wav_header_bytes = 44;
constexpr uint32_t longest_wav_seconds =
    (std::numeric_limits<uint32_t>::max() - wav_header_bytes) / 2 / sample_rate;

TranscribeOptions chosen_sound(const Service& service, const Request& request) {
  TranscribeOptions options = service.options.defaults;
  const options::Table rows = options::table(options);
  for (const char* name : {"track", "channel", "language"}) {
    const std::string typed = request.parameter(name);
    if (!typed.empty()) set_option(find(rows, name), typed, name);
  }
  return options;
}

// Reads the request's body, waits for a place, and decodes.
void decode_upload(Service& service, HttpConnection& connection, const Request& request,
                   double max_seconds, const Take& take) {
  const TranscribeOptions options = chosen_sound(service, request);
  Spool upload;
  connection.read_body(service.options.max_upload_bytes,
                       [&](std::string_view bytes) { upload.append(bytes); });
  const Gate::Pass place = service.decodings.enter(upload.size(), [&] { connection.attend(); });
  const std::filesystem::path file = upload.close();
  uint64_t decoded = 0;
  try {
    stream_audio(file, options, [&](std::span<const float> samples) {
      connection.attend();
      decoded += samples.size();
      if (static_cast<double>(decoded) > max_seconds * sample_rate) {
        throw HttpError(413, fmt::format("the recording is over the limit of {} seconds; split it",
                                         max_seconds));
      }
      take(samples);
    });
  } catch (const Error& error) {
    // Where the file lies is none of the client's business.
    const std::string path = base::path_text(file);
    std::string message = error.what();
    if (message.starts_with(path)) message.replace(0, path.size(), "the upload");
    throw Error(error.code(), message);
  }
}

void append_little_endian(std::string& bytes, uint32_t value, int count) {
  for (int i = 0; i < count; ++i) bytes += static_cast<char>(value >> (8 * i));
}

std::string wav_header(uint32_t data_bytes) {
  std::string header = "RIFF";
  append_little_endian(header, wav_header_bytes - 8 + data_bytes, 4);
  header += "WAVEfmt ";
  append_little_endian(header, 16, 4);  // The bytes of these six fields:
  append_little_endian(header, 1, 2);   // PCM,
  append_little_endian(header, 1, 2);   // in one channel.
  append_little_endian(header, sample_rate, 4);
  append_little_endian(header, 2 * sample_rate, 4);  // Bytes in a second,
  append_little_endian(header, 2, 2);                // bytes in a sample,
  append_little_endian(header, 16, 2);               // and its bits.
  header += "data";
  append_little_endian(header, data_bytes, 4);
  return header;
}

}  // namespace

void serve_sound(Service& service, HttpConnection& connection, const Request& request) {
  const Gate::Pass place = join_queue(service);
  const double max_seconds = std::min<double>(service.options.max_seconds, longest_wav_seconds);
  Spool data;
  decode_upload(service, connection, request, max_seconds, [&](std::span<const float> samples) {
    std::string bytes;
    for (const float sample : samples) {
      const long level = std::lround(std::clamp(sample * 32768, -32768.0F, 32767.0F));
      append_little_endian(bytes, static_cast<uint32_t>(level), 2);
    }
    data.append(bytes);
  });
  Spool file;
  file.append(wav_header(static_cast<uint32_t>(data.size())));
  file.append(data);
  connection.respond(200, "audio/wav", file);
}

void serve_waveform(Service& service, HttpConnection& connection, const Request& request) {
  const Gate::Pass place = join_queue(service);
  Spool peaks;
  float peak = 0;
  int count = 0;
  const auto end_peak = [&] {
    const auto level = static_cast<char>(std::lround(255 * std::sqrt(std::min(peak, 1.0F))));
    peaks.append({&level, 1});
    peak = 0;
    count = 0;
  };
  const auto take = [&](std::span<const float> samples) {
    for (const float sample : samples) {
      peak = std::max(peak, std::abs(sample));
      if (++count == samples_per_peak) end_peak();
    }
  };
  decode_upload(service, connection, request, service.options.max_seconds, take);
  if (count > 0) end_peak();
  connection.respond(200, "application/octet-stream", peaks);
}

}  // namespace harken::server
