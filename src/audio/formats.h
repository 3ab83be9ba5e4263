// Which demuxer reads an input, and what to say when none does.
#pragma once

#include "audio/bytes.h"
#include "audio/libav.h"

namespace harken::audio {

// Only formats that hold their own media. Playlists, concat lists and stream descriptions name
// other files and hosts, which their demuxers would open.
inline constexpr const char* allowed_formats =
    "aac,ac3,aiff,amr,amrnb,amrwb,ape,asf,au,avi,avr,caf,dsf,dss,dts,dtshd,dv,eac3,flac,flv,gsm,"
    "iff,ircam,loas,matroska,mlp,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nut,ogg,oma,pvf,qcp,"
    "rm,sds,shn,sox,tak,truehd,tta,voc,w64,wav,wtv,wv,wve,xwma,epaf,alaw,g722,g729,mulaw,sln";

struct Format {
  const AVInputFormat* demuxer = nullptr;
  int score = 0;  // Out of 100. Several frames in a row score 25, and any noise may score 1.

  [[nodiscard]] bool is(const char* names) const {
    return demuxer != nullptr && av_match_list(demuxer->name, names, ',') != 0;
  }
  [[noreturn]] void refuse_as_unreadable() const {
    if (is("dss")) refuse("it is DSS from a dictaphone, of a kind that is not read; export a WAV");
    refuse("it is not readable as {}: it is damaged, unfinished or protected",
           is("mov") ? "MP4" : demuxer->name);
  }
};

inline Format guess_format(Bytes& bytes, uint64_t position, size_t enough = 1 << 19) {
  const Complaints quiet;
  for (size_t size = 2048;; size *= 4) {
    std::string head = std::string(bytes.at(position, size)).append(AVPROBE_PADDING_SIZE, '\0');
    const int length = static_cast<int>(head.size()) - AVPROBE_PADDING_SIZE;
    AVProbeData data{"", reinterpret_cast<uint8_t*>(head.data()), length, nullptr};
    Format guess;
    guess.demuxer = av_probe_input_format3(&data, 1, &guess.score);
    if (!guess.is(allowed_formats)) guess = {};
    if (guess.score > 25 || std::cmp_less(length, size) || size >= enough) return guess;
  }
}

// By content, unless there is no header and the extension is that of a telephone standard.
inline Format choose_format(Bytes& bytes, uint64_t position, const std::string& name) {
  static constexpr std::pair<const char*, const char*> headerless[] = {
      {"ul,ulaw,mulaw,pcmu", "mulaw"},
      {"al,alaw,pcma", "alaw"},
      {"g722,722", "g722"},
      {"g729", "g729"},
      {"gsm", "gsm"},
      {"sln", "sln"}};
  constexpr const char* list = "not a recording; playlists and other pointers are not followed";
  static constexpr std::pair<const char*, const char*> strangers[] = {
      {"#!SILK", "SILK from a messaging app; convert it to WAV with a SILK decoder"},
      {"\3ds2", "DSS Pro (DS2) from a dictaphone; export a WAV from its maker's program"},
      {"\3enc", "encrypted DSS from a dictaphone; export a WAV from its maker's program"},
      {"MS_VOICE", "MSV or DVF from a Sony recorder; export a WAV from its maker's program"},
      {"#EXTM3U", list},
      {"[playlist]", list},
      {"ffconcat", list},
      {"<MPD", list}};
  if (position == 0 && bytes.at(0, 1).empty()) refuse("it is empty");
  const Format guess = guess_format(bytes, position);
  if (guess.score > 50) return guess;
  // The probes reject these when their headers state a length of zero.
  if (bytes.at(position, 4) == ".snd") return {av_find_input_format("au")};
  if (bytes.at(position + 8, 3) == "AIF") return {av_find_input_format("aiff")};
  for (const auto& [extensions, demuxer] : headerless) {
    const Format named{av_find_input_format(demuxer)};
    if (named.demuxer != nullptr && av_match_ext(name.c_str(), extensions) != 0) return named;
  }
  for (const auto& [mark, kind] : strangers) {
    if (bytes.at(position, 256).find(mark) != name.npos) refuse("it is {}", kind);
  }
  if (av_match_ext(name.c_str(), "raw,pcm,s16,sw,vox,g726,726") != 0) {
    refuse("it is raw audio, which does not state its rate or coding; convert it to WAV with SoX");
  }
  if (guess.score <= 1) refuse("it is not audio or video of a known kind, or its start is damaged");
  return guess;
}

}  // namespace harken::audio
