// The audio track that a person would choose.
#pragma once

#include <unicode/uchar.h>
#include <unicode/uloc.h>
#include <unicode/utf8.h>

#include "audio/libav.h"

namespace harken::audio {

// Made short and safe to print.
inline std::string tag_of(const AVStream* track, const char* name) {
  const AVDictionaryEntry* entry = av_dict_get(track->metadata, name, nullptr, 0);
  std::string text;
  for (int at = 0, from = 0, letter = 0; entry != nullptr && entry->value[at] != 0 && at < 120;
       from = at) {
    U8_NEXT(entry->value, at, -1, letter);  // NOLINT(bugprone-inc-dec-in-conditions): ICU's own.
    if (u_isprint(letter) != 0) text.append(entry->value + from, at - from);
  }
  return text;
}

// Lowest for the best: no commentary, then tagged with `language`, then flagged as the default.
inline int rank_of(const AVStream* track, const std::string& language) {
  // ISO 639-2's bibliographic codes, which ICU does not know, and Whisper's own spellings.
  constexpr std::string_view other_codes =
      " alb:sq arm:hy baq:eu bur:my chi:zh cze:cs dut:nl fre:fr geo:ka ger:de gre:el ice:is mac:mk"
      " mao:mi may:ms per:fa rum:ro slo:sk tib:bo wel:cy cmn:zh fil:tl jv:jw nb:no ";
  char code[ULOC_LANG_CAPACITY] = "";
  UErrorCode status = U_ZERO_ERROR;
  uloc_getLanguage(tag_of(track, "language").c_str(), code, sizeof code - 1, &status);
  const bool speaks =
      language == code || other_codes.find(fmt::format(" {}:{} ", code, language)) != language.npos;
  // Not every container has the flags, and not every maker sets them.
  bool comments =
      (track->disposition & (AV_DISPOSITION_COMMENT | AV_DISPOSITION_VISUAL_IMPAIRED)) != 0;
  const std::string title = tag_of(track, "title") + tag_of(track, "handler_name");
  for (const char* word : {"ommenta", "comenta", "audio description"})
    comments |= av_stristr(title.c_str(), word) != nullptr;
  const bool usual = (track->disposition & AV_DISPOSITION_DEFAULT) != 0;
  return (comments ? 4 : 0) + (speaks && !language.empty() ? 0 : 2) + (usual ? 0 : 1);
}

// 0 (aac, eng), 1 (ac3, deu, "Kommentar")
inline std::string list_tracks(const std::vector<const AVStream*>& tracks) {
  std::string list;
  for (size_t i = 0; i < tracks.size(); ++i) {
    const std::string language = tag_of(tracks[i], "language"), title = tag_of(tracks[i], "title");
    list += fmt::format("{}{} ({}", i > 0 ? ", " : "", i,
                        avcodec_get_name(tracks[i]->codecpar->codec_id));
    if (!language.empty() && language != "und") list += ", " + language;
    list += title.empty() ? ")" : ", \"" + title + "\")";
  }
  return list;
}

}  // namespace harken::audio
