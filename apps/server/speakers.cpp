#include "server/speakers.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "server/net/base64.h"

namespace harken::server {
namespace {

std::shared_ptr<const std::string> decode_data_url(std::string_view url) {
  constexpr std::string_view mark = ";base64,";
  const size_t at = url.find(mark);
  if (url.starts_with("data:") && at != std::string_view::npos) {
    if (std::optional<std::string> bytes = decode_base64(url.substr(at + mark.size())))
      return std::make_shared<const std::string>(std::move(*bytes));
  }
  throw HttpError(400, "a speaker's sample must be a data URL, as in data:audio/wav;base64,...",
                  references_field);
}

// OpenAI calls speakers without a name A, B and so on. Letters that are names are passed over.
std::string lettered(const std::string& speaker, const std::vector<KnownSpeaker>& known) {
  constexpr std::string_view prefix = "Speaker ";
  const auto is_known = [&](const std::string& name) {
    return std::ranges::count(known, name, &KnownSpeaker::name) > 0;
  };
  if (!speaker.starts_with(prefix) || is_known(speaker)) return speaker;
  int left = 0;
  std::from_chars(speaker.data() + prefix.size(), speaker.data() + speaker.size(), left);
  for (int index = 0;; ++index) {
    std::string letters(1 + (index / 26), static_cast<char>('A' + (index % 26)));
    if (!is_known(letters) && --left <= 0) return letters;
  }
}

}  // namespace

void take_speakers(FormFields& fields, TranscribeOptions& options) {
  const auto take = [&](const std::string& name, auto set) {
    try {
      if (const std::string typed = take_last(fields, name); !typed.empty()) set(options, typed);
    } catch (const Error& error) {
      throw HttpError(400, name + ": " + error.what(), name);
    }
  };
  take("diarize", options::set_diarize);
  take("speakers", options::set_speakers);
  const std::vector<std::string> names = take_all(fields, "known_speaker_names");
  const std::vector<std::string> references = take_all(fields, references_field);
  if (names.size() != references.size()) {
    throw HttpError(400,
                    fmt::format("there are {} known_speaker_names and {} {}; give one of each for "
                                "every speaker",
                                names.size(), references.size(), references_field),
                    references_field);
  }
  for (size_t i = 0; i < names.size(); ++i)
    options.known_speakers.push_back({names[i], decode_data_url(references[i])});
}

std::string diarized_id(const Segment& segment) { return fmt::format("seg_{}", segment.id); }

std::string diarized_segment(const Segment& segment, const TranscribeOptions& options) {
  return fmt::format(R"({{"type":"transcript.text.segment","id":"{}","start":{:.3f},"end":{:.3f},)"
                     R"("speaker":{},"text":{}}})",
                     diarized_id(segment), segment.start, segment.end,
                     json_string(lettered(segment.speaker, options.known_speakers)),
                     json_string(segment.text));
}

}  // namespace harken::server
