#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "harken/error.h"
#include "output/text.h"
#include "output/writers.h"

namespace harken {
namespace {

constexpr std::array formats{Format::txt, Format::srt, Format::vtt, Format::json, Format::tsv,
                             Format::csv, Format::lrc, Format::md,  Format::docx, Format::rttm};
constexpr std::array<std::string_view, formats.size()> names{"txt", "srt", "vtt", "json", "tsv",
                                                             "csv", "lrc", "md",  "docx", "rttm"};
constexpr size_t usual_count = 7;

class TextWriter final : public Writer {
 public:
  std::string add(const Segment& segment) override {
    const std::string text = output::one_line(segment.text);
    if (text.empty()) return {};
    return (segment.speaker.empty() ? "" : output::one_line(segment.speaker) + ": ") + text + '\n';
  }
  std::string finish(const Transcript&) override { return {}; }
};

}  // namespace

std::span<const Format> all_formats() { return formats; }

std::span<const Format> usual_formats() { return all_formats().first(usual_count); }

std::string_view format_name(Format format) { return names.at(static_cast<size_t>(format)); }

Format parse_format(std::string_view typed) {
  std::string name = base::lower_case(output::one_line(typed));
  if (name.starts_with('.')) name.erase(0, 1);
  for (const Format format : formats) {
    if (name == format_name(format)) return format;
  }
  throw Error(
      ErrorCode::invalid_argument,
      fmt::format(
          "unknown format '{}'; choose txt, srt, vtt, json, tsv, csv, lrc, md, docx or rttm",
          name));
}

std::string_view media_type(Format format) {
  if (format == Format::vtt) return "text/vtt; charset=utf-8";
  if (format == Format::md) return "text/markdown; charset=utf-8";
  if (format != Format::docx) return "text/plain; charset=utf-8";
  return "application/vnd.openxmlformats-officedocument.wordprocessingml.document";
}

bool is_document(Format format) { return format == Format::md || format == Format::docx; }

bool is_subtitle(Format format) {
  return format == Format::srt || format == Format::vtt || format == Format::lrc;
}

std::unique_ptr<Writer> make_writer(Format format, const OutputOptions& options) {
  if (is_subtitle(format)) return output::subtitle_writer(format, options);
  if (format == Format::md) return output::markdown_writer(options.subtitles.offset);
  if (format == Format::docx) return output::docx_writer(options.subtitles.offset);
  if (format == Format::rttm) return output::rttm_writer(options.recording);
  if (format == Format::json) return output::json_writer();
  if (format == Format::txt) return std::make_unique<TextWriter>();
  return output::table_writer(format == Format::csv ? ',' : '\t', options.speakers);
}

std::string render(const Transcript& transcript, Format format, OutputOptions options) {
  if (is_subtitle(format)) return output::render_subtitles(transcript, format, options);
  options.speakers |= std::ranges::any_of(
      transcript.segments, [](const Segment& segment) { return !segment.speaker.empty(); });
  const std::unique_ptr<Writer> writer = make_writer(format, options);
  std::string file;
  for (const Segment& segment : transcript.segments) file += writer->add(segment);
  return file += writer->finish(transcript);
}

}  // namespace harken
