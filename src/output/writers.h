#pragma once

#include "harken/output.h"

namespace harken::output {

inline constexpr int json_version = 1;

std::unique_ptr<Writer> json_writer();
std::unique_ptr<Writer> table_writer(char separator, bool speakers);
std::unique_ptr<Writer> rttm_writer(const std::string& recording);
std::unique_ptr<Writer> markdown_writer(double offset);
std::unique_ptr<Writer> docx_writer(double offset);
std::unique_ptr<Writer> subtitle_writer(Format format, const OutputOptions& options);
std::string render_subtitles(const Transcript& transcript, Format format,
                             const OutputOptions& options);

}  // namespace harken::output
