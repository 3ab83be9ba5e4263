// What demuxers do not say: where a recording ends, and where one that was joined on begins.
#pragma once

#include <bitset>
#include <numeric>

#include "audio/formats.h"

namespace harken::audio {

inline constexpr uint64_t most_padding = 4096;  // Fewer stray bytes than this are no loss.

// A question mark in the pattern stands for any byte.
inline bool matches(std::string_view bytes, std::string_view pattern) {
  const auto same = [](char byte, char wanted) { return byte == wanted || wanted == '?'; };
  return std::ranges::equal(bytes.substr(0, pattern.size()), pattern, same);
}

inline uint64_t number(std::string_view bytes, bool big_endian, int bits = 8) {
  const auto add = [&](uint64_t sum, uint8_t byte) { return sum << bits | byte % (1 << bits); };
  return big_endian ? std::accumulate(bytes.begin(), bytes.end(), uint64_t{0}, add)
                    : std::accumulate(bytes.rbegin(), bytes.rend(), uint64_t{0}, add);
}

// How files open. Each is too long to turn up by chance in terabytes.
inline constexpr auto signatures = [] {
  using namespace std::string_view_literals;
  return std::array{"RIFF????WAVE"sv,
                    "RF64????WAVE"sv,
                    "RIFF????AVI "sv,
                    "riff\x2e\x91\xcf\x11"sv,
                    "FORM????AIF"sv,
                    "caff\0\1\0\0desc"sv,
                    ".snd\0\0??????\0\0\0"sv,
                    "NIST_1A\n"sv,
                    "fLaC?\0\0\x22"sv,
                    "OggS\0\2\0\0\0\0"sv,
                    "\x1a\x45\xdf\xa3?\x42\x86\x81"sv,
                    "\x1a\x45\xdf\xa3\1\0\0\0"sv,
                    "\0\0\0?ftyp"sv,
                    "\x30\x26\xb2\x75\x8e\x66\xcf"sv,
                    "FLV\1?\0\0\0\x09"sv,
                    "#!AMR\n"sv,
                    "#!AMR-WB"sv,
                    "\xb7\xd8\0\x20\x37\x49\xda\x11"sv,
                    "ID3?\0\0\0"sv};
}();

inline bool matches_any(std::string_view bytes,
                        std::span<const std::string_view> patterns = signatures) {
  return std::ranges::any_of(patterns, [&](auto pattern) { return matches(bytes, pattern); });
}

// The first position from `from` at which one of the patterns matches, or the end.
inline uint64_t search(Bytes& bytes, uint64_t from, std::span<const std::string_view> patterns) {
  // Every other pair of bytes is looked up among the first two that are not zeros in each pattern.
  std::bitset<1 << 16> pairs;
  const auto pair = [](std::string_view text, size_t at) {
    return uint8_t(text[at]) | uint8_t(text[at + 1]) << 8;
  };
  for (const std::string_view pattern : patterns) {
    for (const size_t at : {0, 1}) pairs.set(pair(pattern, pattern[0] == 0 ? at + 4 : at));
  }
  for (constexpr size_t step = 1 << 15;; from += step, bytes.progress()) {
    const std::string_view part = bytes.at(from, step + 16);
    for (size_t at = 0; at + 1 < part.size(); at += 2) {
      if (!pairs[pair(part, at)]) continue;
      for (size_t first = std::max<size_t>(at, 5) - 5; first <= at; ++first) {
        if (matches_any(part.substr(first), patterns)) return from + first;
      }
    }
    if (part.size() <= step) return from + part.size();
  }
}

// Passes the ID3, APE and lyrics tags that programs put around audio.
inline uint64_t skip_tags(Bytes& bytes, uint64_t at) {
  for (;;) {
    const std::string tag = std::string(bytes.at(at, 32)).append(32, '\0');
    if (tag.starts_with("ID3") && tag[4] == 0) {
      at += ((tag[5] & 0x10) != 0 ? 20 : 10) + number(tag.substr(6, 4), true, 7);
      while (matches(bytes.at(at, 1), {"\0", 1})) ++at;  // Padding that it did not count.
    } else if (tag.starts_with("APETAGEX")) {
      at += 32 + ((tag[23] & 0x20) != 0 ? number(tag.substr(12, 4), false) : 0);
    } else if (tag.starts_with("TAG") || tag.starts_with("LYRICSBEGIN")) {
      at += tag[0] == 'T' ? 128 : bytes.at(at, 1 << 19).find("LYRICS", 1) + 9;
    } else {
      return at;
    }
  }
}

// The bytes of the recording that opens at `start`.
class Extent {
 public:
  Extent(Bytes& bytes, uint64_t its_start, Format its_format)
      : start(its_start), format(its_format), bytes_(bytes), body_(start + 1) {
    for (const Chunking& kind : chunkings) chunking_ = format.is(kind.demuxer) ? kind : chunking_;
    chunking_.big_endian |= bytes.at(start, 4) == "RIFX";
    uint64_t long_size = 0;
    for (Chunk chunk{.body = start + chunking_.first}; has_samples() && body_ == start + 1;) {
      if (chunk = chunk_at(chunk.body + chunk.size); chunk.name.empty()) chunking_.samples = "";
      if (chunk.name == "ds64") long_size = number(bytes.at(chunk.body + 8, 7), false);
      if (chunk.name != chunking_.samples || !has_samples()) continue;
      const uint64_t size = long_size > 0 ? long_size : chunk.size;
      body_ = chunk.body, end = is_guess(size) ? UINT64_MAX : body_ + size;
    }
    if (bytes.size) measure();
  }

  // Until this is called, `end` is only what the header of a WAV in a pipe states.
  void measure() {
    bytes_.make_seekable();
    const uint64_t stated = end, size = *bytes_.size, own = skip_tags(bytes_, own_end());
    const Format after = own > start && own + 8 < size ? guess_format(bytes_, own) : Format();
    const bool joined =
        matches_any(bytes_.at(own, 16)) || (after.score >= 50 && after.demuxer != format.demuxer);
    end = next = own > start && own <= size && (own + 8 >= size || joined) ? own : next_signature();
    sized = own > start;
    stray = sized && own + most_padding < next && !format.is("asf");  // Streamed ASF states none.
    if (format.is("flv")) {  // Each tag is followed by its size, so the last leads back to a tag.
      const uint64_t last = next - 4 - number(bytes_.at(next - 4, 4), true);
      stray = last < start || number(bytes_.at(last + 1, 3), true) + 15 != next - last;
    }
    if (format.is("mpegts,mpeg") && next - start > 2 * glance) {
      // Their demuxers pass anything without a word.
      stray = guess_format(bytes_, next - glance, glance).demuxer != format.demuxer;
      bad_start = guess_format(bytes_, start, glance).demuxer != format.demuxer;
    }
    cut_short = own > next && !is_guess(own);
    if (format.is("ogg")) end_with_last_page();
    if (!has_samples()) return;
    cut_short = stated != UINT64_MAX && stated > next;
    overlong = (stated == own || !format.is("caf")) && std::exchange(stray, false);
    if (format.is("wav") && !overlong) end = std::min(end, stated);
    if (format.is("wav") || (!overlong && stated != UINT64_MAX)) return;
    // Only the WAV demuxer can be told to ignore the header, so others are shown a mended one.
    uint64_t length = end - body_ + (chunking_.counts_header ? chunking_.header : 0);
    for (size_t i = 0, last = chunking_.size_bytes - 1; i <= last; ++i, length >>= 8) {
      mended.emplace_back(body_ - 1 - (chunking_.big_endian ? i : last - i), length % 256);
    }
    if (format.is("aiff,w64")) mended.emplace_back(start + (format.is("w64") ? 20 : 4), 0x7f);
  }

  // Whether it is PCM or the like, in one chunk whose size is given in bytes.
  [[nodiscard]] bool has_samples() const { return !chunking_.samples.empty(); }

  [[nodiscard]] bool is_empty() const { return has_samples() && next <= body_ + 8; }

  const uint64_t start;
  const Format format;
  uint64_t end = UINT64_MAX;                 // Of what the demuxer may read.
  uint64_t next = UINT64_MAX;                // Where another recording starts, or the input ends.
  bool stray = false;                        // Some bytes before that belong to nothing.
  bool cut_short = false, overlong = false;  // It holds less, or more, than it says.
  bool sized = false;                        // Its header states how many bytes it has.
  bool bad_start = false;                    // Its first bytes are of no use.
  std::vector<std::pair<uint64_t, uint8_t>> mended;

 private:
  static constexpr uint64_t glance = 1 << 13;  // Enough bytes to know a broadcast by.
  struct Chunking {
    const char* demuxer;
    std::string_view samples;
    size_t first, header, name_at, size_at, size_bytes, padding;
    bool big_endian, counts_header;
  };
  static constexpr Chunking chunkings[] = {{"wav", "data", 12, 8, 0, 4, 4, 1, false, false},
                                           {"aiff", "SSND", 12, 8, 0, 4, 4, 1, true, false},
                                           {"caf", "data", 8, 12, 0, 4, 8, 0, true, false},
                                           {"w64", "data", 40, 24, 0, 16, 8, 7, false, true},
                                           {"asf", "", 0, 24, 0, 16, 8, 0, false, true},
                                           {"avi", "", 0, 8, 0, 4, 4, 1, false, false},
                                           {"mov", "", 0, 8, 4, 0, 4, 0, true, true}};
  struct Chunk {
    std::string name;  // Empty where there is none.
    uint64_t body = 0, size = 0;
  };

  // Writers that cannot seek leave zero, or a size near 2 GiB or near the largest.
  static bool is_guess(uint64_t size) {
    return size == 0 || (size >> 24 | 0x80) == 0xff || size == 1U << 31 || size >> 40 > 0;
  }

  Chunk chunk_at(uint64_t at) {
    const Chunking& kind = chunking_;
    for (size_t i = 0; i < kind.padding && matches(bytes_.at(at, 1), {"\0", 1}); ++i) ++at;
    const std::string head = std::string(bytes_.at(at, 32)).append(32, '\0');
    const std::string name = head.substr(kind.name_at, 4);
    uint64_t size = number(head.substr(kind.size_at, kind.size_bytes), kind.big_endian);
    if (size == 1 && format.is("mov")) size = number(head.substr(8, 8), true);
    size = std::min(size - (kind.counts_header ? kind.header : 0), uint64_t{1} << 62);
    const bool prints = std::ranges::all_of(name, [](char c) { return c >= ' ' && c <= '~'; });
    // The blocks of WavPack only look like chunks.
    const bool named = format.is("avi") ? name == "RIFF" || name == "JUNK"
                                        : (prints && name != "wvpk") || format.is("asf");
    return {named && (at == start || !matches_any(head)) ? name : "", at + kind.header, size};
  }

  // How far its own sizes lead: through whole chunks, or Matroska's header and segment.
  uint64_t own_end() {
    uint64_t at = has_samples() ? std::min(end, *bytes_.size + 1) : start;
    for (int element = 0; element < 2 && format.is("matroska"); ++element) {
      const std::string size = std::string(bytes_.at(at + 4, 8)).append(8, '\0');
      const int width = 1 + std::countl_zero(static_cast<uint8_t>(size[0] | 1));
      at += 4 + width + number(size.substr(0, width), true) % (uint64_t{1} << 7 * width);
    }
    while (chunking_.header > 0 && skip_tags(bytes_, at) == at) {
      const Chunk chunk = chunk_at(at);
      const bool fits = chunk.body + chunk.size <= *bytes_.size;
      if (chunk.name.empty() || (!fits && (has_samples() || is_guess(chunk.size)))) break;
      at = chunk.body + chunk.size;
    }
    return at + (matches_any(bytes_.at(at + 1, 16)) ? 1 : 0);  // After a byte of padding.
  }

  uint64_t next_signature() {
    // Broadcasts are large and may carry files, so they are searched only if they end differently.
    const uint64_t size = *bytes_.size, tail = std::max(start + glance, size) - glance;
    if (format.is("mxf,dv")) return size;
    if (format.is("mpegts,mpeg") && guess_format(bytes_, tail).demuxer == format.demuxer)
      return size;
    // Matroska may hold files before its first cluster, and each stream of Ogg has an opening page.
    uint64_t from = std::max(format.is("ogg") ? start + 512 : body_, bytes_.first_kept());
    if (format.is("matroska")) from = search(bytes_, from, {{"\x1f\x43\xb6\x75"}});
    const size_t holds_tags = format.is("mp3,flac,ogg,au,asf,wav") ? 0 : 1;
    return search(bytes_, std::min(from, size),
                  std::span(signatures).first(signatures.size() - holds_tags));
  }

  void end_with_last_page() {
    const uint64_t from = std::max(start + (1 << 17), end) - (1 << 17);
    const std::string tail = std::string(bytes_.at(from, end - from)).append(512, '\0');
    const size_t at = std::min<size_t>(tail.rfind(std::string_view("OggS\0", 5)), end - from);
    uint64_t page_end = from + at + 27;
    for (const uint8_t size : tail.substr(at + 27, static_cast<uint8_t>(tail[at + 26])))
      page_end += 1 + size;
    cut_short = page_end > end || (tail[at + 5] & 4) == 0;  // The last page of a stream says so.
    if (!cut_short && guess_format(bytes_, page_end).score >= 50) next = page_end;
    end = std::min(end, page_end);
  }

  Bytes& bytes_;
  uint64_t body_;
  Chunking chunking_{};
};

}  // namespace harken::audio
