// A recipe opens with the values of the first release's options, in that release's layout. Any
// other option that changes a transcript adds a line with its name and value, but only when it is
// not at its default, so that a new option leaves finished work finished.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "harken/option_table.h"
#include "harken/option_values.h"

namespace harken::options {
namespace {

constexpr std::string_view first_layout =
    "language task prompt hotwords word_timestamps\n"
    "vad vad_threshold sequential condition_on_previous_text start end track speakers_by_channel\n"
    "beam_size patience best_of length_penalty compression_ratio_threshold logprob_threshold "
    "no_speech_threshold seed timestamps temperature";
constexpr size_t first_subtitle_rows = 5;

template <class T>
std::string spell(const Option& option, const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return fmt::format("{}", value);
  } else if constexpr (std::is_enum_v<T>) {
    return std::to_string(static_cast<int>(value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    return option.form == Form::language ? value : json_string(value);
  } else if constexpr (std::ranges::range<T>) {
    return fmt::format("{}", fmt::join(value, " "));
  } else {
    return value ? spell(option, *value) : "none";
  }
}

}  // namespace

std::string spelled(const Option& option) {
  return std::visit([&](const auto* field) { return spell(option, *field); }, option.field);
}

std::string recipe(Weights weights, TranscribeOptions options) {
  options.speakers_by_voice = options.wants_voices();
  Table rows = table(options);
  std::string text = fmt::format(" {}", static_cast<int>(weights));
  for (const std::string& line : split(first_layout, '\n')) {
    const char* separator = "\n";
    for (const std::string& name : split(line, ' ')) {
      text += separator + spelled(find(rows, name));
      separator = " ";
      std::erase_if(rows, [&](const Option& option) { return option.name == name; });
    }
  }
  TranscribeOptions defaults;
  for (const Option& option : rows) {
    const std::string value = spelled(option);
    if (option.changes_transcript && value != spelled(find(table(defaults), option.name))) {
      text += fmt::format("\n{} {}", option.name, value);
    }
  }
  for (const auto& [name, sample] : options.known_speakers) {
    text += fmt::format("\nspeaker {} {:016x}", json_string(name),
                        sample ? base::fingerprint(*sample) : 0);
  }
  return text;
}

std::string recipe(Weights weights, TranscribeOptions options, Format format,
                   const OutputOptions& output) {
  options.word_timestamps &= format == Format::json;
  std::string text = recipe(weights, std::move(options));
  if (is_document(format)) return fmt::format("{}\noffset {}", text, output.subtitles.offset);
  if (!is_subtitle(format)) return text;
  OutputOptions given = output;
  OutputOptions defaults;
  given.subtitles.reshape = false;  // A recording has no cues of its own.
  const Table rows = table(given);
  for (size_t index = 0; index < rows.size(); ++index) {
    const std::string value = spelled(rows[index]);
    if (index < first_subtitle_rows) {
      text += (index == 0 ? '\n' : ' ') + value;
    } else if (value != spelled(table(defaults)[index])) {
      text += fmt::format("\n{} {}", rows[index].name, value);
    }
  }
  return text;
}

}  // namespace harken::options
